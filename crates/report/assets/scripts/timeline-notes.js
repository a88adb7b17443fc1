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
 * @param {ConvertData} convert
 * @param {TimelineData} data
 * @param {Zoom} zoom
 * @param {LaneData[]} inSight
 */
export function convertCommand({ command, hasAllRanks }, { origin, lanes, lanesLeftOut }, zoom, inSight) {
  const [start, end] = [Math.floor(zoom.start), Math.ceil(zoom.end)].map((ns) =>
    exactSeconds(BigInt(origin) + BigInt(ns)),
  );
  const ranks = new Set(inSight.flatMap((lane) => lane.rank ?? []));
  const isPart =
    !hasAllRanks || lanesLeftOut > 0 || lanes.some(({ rank }) => rank !== null && !ranks.has(rank));
  const flags = [
    isPart && ranks.size > 0 && `--rank ${rankList(ranks)}`,
    `--start ${start} --end ${end}`,
    lanes.some((lane) => lane.offset) && "--align-clocks",
  ];
  const whole = [command, ...flags.filter(Boolean)].join(" ");
  // Each range gets a file of its own, since `convert` replaces none.
  const digest = [...whole].reduce((sum, letter) => (31 * sum + letter.charCodeAt(0)) % 36 ** 5, 0);
  return `${whole} -o range-${digest.toString(36)}.pftrace`;
}

/**
 * `0,4-7`.
 * @param {Set<number>} ranks
 */
function rankList(ranks) {
  const sorted = [...ranks].sort((a, b) => a - b);
  const lasts = sorted.filter((rank) => !ranks.has(rank + 1));
  const firsts = sorted.filter((rank) => !ranks.has(rank - 1));
  return firsts.map((first, at) => (first === lasts[at] ? first : `${first}-${lasts[at]}`)).join(",");
}

/** @param {bigint} ns */
function exactSeconds(ns) {
  const digits = String(ns < 0n ? -ns : ns).padStart(10, "0");
  const seconds = `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, "");
  return `${ns < 0n ? "-" : ""}${seconds}s`;
}
