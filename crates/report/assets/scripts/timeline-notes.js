// The words around the timeline: its legend, what it leaves out, and the command that shows the rest.

/** @import { Zoom } from "./zoom.js" */
import { fillLegend, part, swatch } from "./dom.js";
import { unpackShares } from "./lanes.js";
import { DERIVED_KIND, kindLegend, WAITING_BACKGROUND } from "./theme.js";
import { counted, formatCount, formatTime } from "./units.js";

/**
 * @param {HTMLElement} section
 * @param {TimelineData} data
 * @param {Region[]} regions
 */
export function explainTimeline(section, { lanes, lanesLeftOut }, regions) {
  const [kinds, mixes] = [new Set(), new Set()];
  for (const lane of lanes.filter((lane) => lane.kind !== "derived")) {
    for (const [, , , region] of lane.calls) kinds.add(regions[region].kind);
    for (const [, , shares] of lane.strip?.pieces ?? []) mixes.add(shares);
  }
  if (lanes.some((lane) => lane.kind === "derived")) kinds.add(DERIVED_KIND);
  for (const mix of mixes) {
    for (const [kind, share] of unpackShares(mix).entries()) if (share) kinds.add(kind);
  }
  /** @type {[Node, string][]} */
  const marks = [
    [swatch(WAITING_BACKGROUND), "Waiting for another rank"],
    [
      swatch("repeating-linear-gradient(135deg, var(--muted) 0 1px, transparent 1px 4px)"),
      "Waiting within the rank",
    ],
    [swatch("linear-gradient(var(--text) 0 0) center / 100% 3px no-repeat"), "Critical path"],
  ];
  const isUsed = (/** @type {number} */ layer) => lanes.some((lane) => lane.marks[layer].length);
  fillLegend(section, [...kindLegend(kinds), ...marks.filter((_, layer) => isUsed(layer))]);

  const all = lanes.reduce((sum, lane) => sum + lane.callCount, 0);
  const kept = lanes.reduce((sum, lane) => sum + lane.calls.length, 0);
  const shift = Math.max(...lanes.map((lane) => Math.abs(lane.offset)));
  const sentences = [
    kept < all
      ? `To keep this file small, it holds the longest ${formatCount(kept)} of ${counted(all, "call")}. The rest are summarised as shares of each kind of work.`
      : `All ${counted(all, "call")} are here; those too small to see are summarised until you zoom in.`,
    lanesLeftOut > 0 && `${counted(lanesLeftOut, "lane")} did not fit: report on fewer ranks with --rank.`,
    shift > 0 && `The ranks' clocks disagree, and are shifted by up to ${formatTime(shift)}.`,
  ];
  part(section, "p", "detail").textContent = sentences.filter(Boolean).join(" ");

  const copy = part(part(section, "div", "export"), "button");
  const command = part(section, "code", "command");
  copy.addEventListener("click", () => {
    // If the browser refuses the clipboard, the command is at least selected.
    getSelection()?.selectAllChildren(command);
    navigator.clipboard?.writeText(command.textContent).catch(() => {});
  });
}

/**
 * The command that writes the range in sight for Perfetto.
 * @param {string} paths
 * @param {TimelineData} data
 * @param {Zoom} zoom
 * @param {LaneData[]} inSight
 */
export function convertCommand(paths, { origin, lanes }, zoom, inSight) {
  // `convert` cuts each rank by its own clock.
  const offsets = inSight.map((lane) => lane.offset);
  const start = BigInt(origin) + BigInt(Math.floor(zoom.start - Math.max(0, ...offsets)));
  const end = BigInt(origin) + BigInt(Math.ceil(zoom.end - Math.min(0, ...offsets)));
  const ranks = inSight.flatMap((lane) => lane.rank ?? []);
  const [first, last] = [ranks[0], ranks[ranks.length - 1]];
  const isPart = ranks.length > 0 && lanes.some(({ rank }) => rank !== null && (rank < first || rank > last));
  const rank = isPart ? ` --rank ${first === last ? first : `${first}-${last}`}` : "";
  return `proftool convert ${paths}${rank} --start ${exactSeconds(start)} --end ${exactSeconds(end)} -o range.pftrace`;
}

/** @param {bigint} ns */
function exactSeconds(ns) {
  const digits = String(ns < 0n ? -ns : ns).padStart(10, "0");
  const seconds = `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, "");
  return `${ns < 0n ? "-" : ""}${seconds}s`;
}
