// The flat profile.

import { bar, fillMenu, make, matcher, part, swatch } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { KINDS, kindBackground } from "./theme.js";
import { counted, formatCount, formatPercent, formatTime } from "./units.js";

/**
 * @param {HTMLElement} section
 * @param {TraceData["regions"]} data
 * @param {Region[]} regions
 * @returns {{ follow: Follow }}
 */
export function drawProfile(section, { rows: all, totalTimes, rankCount, leftOut }, regions) {
  const rows = all.filter((row) => row.times);
  const exclusive = (/** @type {Region} */ row) => row.times?.[1] ?? 0;
  const share = (/** @type {Region} */ row) =>
    exclusive(row) / Math.max(totalTimes[Number(row.isOnDevice)], 1);
  const nameCell = (/** @type {Region} */ { kind, name, source }) => {
    const place = source?.split(/[/\\]/).at(-1);
    const suffix =
      place && !name.includes(place.split(":")[0]) ? [" ", make("small", { title: source }, place)] : [];
    return make("span", {}, swatch(kindBackground(kind)), make("bdi", {}, name), ...suffix);
  };
  const hasRanks = rankCount > 1;
  /** @type {Table<Region>} */
  const table = new Table(
    part(section, "div", "rows"),
    [
      { title: "Region", key: (row) => row.name.toLowerCase(), cell: nameCell, style: "name" },
      numberColumn("Exclusive", exclusive, formatTime),
      numberColumn("Share", share, formatPercent),
      {
        title: "",
        cell: (row) => bar([[share(row), kindBackground(row.kind)]]),
        style: "graphic",
      },
      numberColumn("Inclusive", (row) => row.times?.[2] ?? null, formatTime),
      numberColumn("Calls", (row) => row.times?.[0] ?? null, formatCount),
      hasRanks && numberColumn("Rank max", (row) => row.spread?.[1] ?? null, formatTime),
      hasRanks && numberColumn("On", (row) => row.spread?.[2] ?? null, String, { startsAscending: true }),
      hasRanks && {
        title: "Imbalance",
        key: ({ spread }) => spread && spread[1] - spread[0],
        cell: ({ spread }) => (spread ? `+${(100 * spread[3]).toFixed(0)}%` : ""),
      },
    ],
    "Exclusive",
  );

  const [box, sideMenu, menu] = [
    part(section, "input"),
    part(section, "select", "side"),
    part(section, "select", "kind"),
  ];
  const sides = [true, false].filter((isOnDevice) => rows.some((row) => row.isOnDevice === isOnDevice));
  fillMenu(
    sideMenu,
    sides.map((isOnDevice) => (isOnDevice ? "Device time" : "Host time")),
  );
  const kinds = [...new Set(rows.map((row) => row.kind))];
  fillMenu(menu, kinds.length > 1 ? ["All kinds", ...kinds.map((kind) => KINDS[kind].title)] : []);
  const filter = () => {
    const [holds, kind] = [matcher(box), kinds[menu.selectedIndex - 1]];
    const matches = rows.filter(
      (row) => row.kind === (kind ?? row.kind) && (holds(row.name) || holds(row.source ?? "")),
    );
    const onSide = () => matches.filter((row) => row.isOnDevice === sides[sideMenu.selectedIndex]);
    // What is looked for may be on the other side alone.
    if (matches.length && !onSide().length) sideMenu.selectedIndex = sides.indexOf(matches[0].isOnDevice);
    table.show(onSide());
  };
  box.addEventListener("input", filter);
  for (const select of [sideMenu, menu]) select.addEventListener("change", filter);
  filter();
  if (leftOut) {
    const note = `This page leaves out the ${counted(leftOut, "smallest region")}; proftool profile lists all.`;
    part(section, "span", "detail").textContent = note;
  }

  return {
    follow({ region }) {
      const named = region === null ? undefined : regions[region];
      [box.value, menu.selectedIndex] = ["", 0];
      sideMenu.selectedIndex = named ? Math.max(sides.indexOf(named.isOnDevice), 0) : 0;
      filter();
      table.mark((row) => row === named);
    },
  };
}
