// The flat profile.

import { bar, fillMenu, make, matcher, part, swatch } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { KINDS, kindBackground } from "./theme.js";
import { counted, formatCount, formatPercent, formatTime } from "./units.js";

/**
 * @param {HTMLElement} section
 * @param {TraceData["regions"]} data
 * @param {Region[]} regions
 * @returns {Follow}
 */
export function drawProfile(section, { rows: all, totalTime, rankCount, leftOut }, regions) {
  const rows = all.filter((row) => row.times);
  const exclusive = (/** @type {Region} */ row) => row.times?.[1] ?? 0;
  const most = rows.reduce((most, row) => Math.max(most, exclusive(row)), 1);
  const nameCell = (/** @type {Region} */ { kind, name, source }) => {
    const place = source?.split(/[/\\]/).at(-1);
    const suffix =
      place && !name.includes(place.split(":")[0]) ? [" ", make("small", { title: source }, place)] : [];
    return make("span", {}, swatch(kindBackground(kind)), make("bdi", {}, name), ...suffix);
  };
  // The mean is rounded down to nanoseconds.
  const imbalance = (/** @type {Region} */ { spread }) =>
    spread?.[0] ? Math.min(spread[1] / spread[0], rankCount) : null;
  const hasRanks = rankCount > 1;
  /** @type {Table<Region>} */
  const table = new Table(
    part(section, "div", "rows"),
    [
      { title: "Region", key: (row) => row.name.toLowerCase(), cell: nameCell, style: "name" },
      numberColumn("Exclusive", exclusive, formatTime),
      numberColumn("Share", (row) => exclusive(row) / Math.max(totalTime, 1), formatPercent),
      {
        title: "",
        cell: (row) => bar([[exclusive(row) / most, kindBackground(row.kind)]]),
        style: "graphic",
      },
      numberColumn("Inclusive", (row) => row.times?.[2] ?? null, formatTime),
      numberColumn("Calls", (row) => row.times?.[0] ?? null, formatCount),
      hasRanks && numberColumn("Most on a rank", (row) => row.spread?.[1] ?? null, formatTime),
      hasRanks && numberColumn("Rank", (row) => row.spread?.[2] ?? null, String, { startsAscending: true }),
      hasRanks && numberColumn("Over the mean", imbalance, (ratio) => `${ratio.toFixed(2)}×`),
    ],
    "Exclusive",
  );

  const [box, menu] = [part(section, "input"), part(section, "select")];
  const kinds = [...new Set(rows.map((row) => row.kind))];
  fillMenu(menu, kinds.length > 1 ? ["All kinds", ...kinds.map((kind) => KINDS[kind].title)] : []);
  const filter = () => {
    const [holds, kind] = [matcher(box), kinds[menu.selectedIndex - 1]];
    table.show(
      rows.filter((row) => row.kind === (kind ?? row.kind) && (holds(row.name) || holds(row.source ?? ""))),
    );
  };
  box.addEventListener("input", filter);
  menu.addEventListener("change", filter);
  filter();
  if (leftOut) {
    const note = `This page leaves out the ${counted(leftOut, "smallest region")}; proftool profile lists all.`;
    part(section, "span", "detail").textContent = note;
  }

  return ({ region }) => {
    [box.value, menu.selectedIndex] = ["", 0];
    filter();
    table.mark((row) => region !== null && row === regions[region]);
  };
}
