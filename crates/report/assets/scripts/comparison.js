// What changed since the base run: by region, by rank and by kind of waiting.

/** @import { Column } from "./table.js" */
import { bar, make, matcher, part } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { formatCount, formatPercent, formatTime } from "./units.js";

const WAIT_KINDS = ["Late sender", "Late receiver", "Collectives", "Thread barriers"];

/**
 * A change with its sign. It is coloured if it is at least a tenth of the largest.
 * @param {number} change
 * @param {number} largest
 */
function signedTime(change, largest) {
  const className = Math.abs(change) < largest / 10 ? "" : change > 0 ? "worse" : "better";
  return change
    ? make("span", { className }, `${change > 0 ? "+" : "−"}${formatTime(Math.abs(change))}`)
    : "–";
}

/**
 * The time in each run, the change and a bar for it.
 * @template Row
 * @param {Row[]} rows
 * @param {(row: Row) => Pair<number>} times
 * @returns {Column<Row>[]}
 */
function changeColumns(rows, times) {
  const change = (/** @type {Row} */ row) => times(row)[1] - times(row)[0];
  const largest = Math.max(1, ...rows.map((row) => Math.abs(change(row))));
  const diverging = (/** @type {Row} */ row) => {
    const half = change(row) / largest / 2;
    const element = bar([
      [0.5 + Math.min(half, 0), "none"],
      [Math.abs(half), half > 0 ? "var(--waiting)" : "var(--work)"],
    ]);
    element.classList.add("diverging");
    return element;
  };
  return [
    numberColumn("Base", (row) => times(row)[0], formatTime),
    numberColumn("New", (row) => times(row)[1], formatTime),
    { title: "Change", key: (row) => Math.abs(change(row)), cell: (row) => signedTime(change(row), largest) },
    { title: "", cell: diverging, style: "graphic" },
  ];
}

/**
 * @param {HTMLElement} section
 * @param {ComparisonData} data
 */
function drawRegionChanges(section, { regions }) {
  const formatCalls = (/** @type {number} */ calls) =>
    calls < 10 ? String(Number(calls.toFixed(2))) : formatCount(Math.round(calls));
  const growthText = (/** @type {typeof regions[number]} */ { calls, growth }) => {
    if (!calls[0] || !calls[1]) return calls[1] ? "new" : "vanished";
    return growth === null ? "" : `${growth < 0 ? "−" : "+"}${formatPercent(Math.abs(growth))}`;
  };
  /** @type {Table<typeof regions[number]>} */
  const table = new Table(
    part(section, "div", "regions"),
    [
      { title: "Region", key: (row) => row.name.toLowerCase(), cell: (row) => row.name, style: "name" },
      ...changeColumns(regions, (row) => row.time),
      { title: "Growth", key: (row) => row.growth ?? Infinity, cell: growthText },
      numberColumn("Base calls", (row) => row.calls[0], formatCalls),
      numberColumn("New calls", (row) => row.calls[1], formatCalls),
    ],
    "Change",
  );
  const box = part(section, "input");
  box.addEventListener("input", () => {
    const holds = matcher(box);
    table.show(regions.filter((row) => holds(row.name)));
  });
  table.show(regions);
}

/**
 * @param {HTMLElement} parent
 * @param {ComparisonData["ranks"]} ranks
 */
function drawRankChanges(parent, ranks) {
  /** @type {(title: string, key: "compute" | "waiting" | "caused") => Column<typeof ranks[number]>[]} */
  const columnsOf = (title, key) => {
    const change = (/** @type {typeof ranks[number]} */ { [key]: [base, next] }) =>
      base === null || next === null ? null : next - base;
    const largest = Math.max(1, ...ranks.map((row) => Math.abs(change(row) ?? 0)));
    if (!ranks.some((row) => row[key].some(Boolean))) return [];
    return [
      numberColumn(title, (row) => row[key][1], formatTime),
      numberColumn("Change", change, (time) => signedTime(time, largest)),
    ];
  };
  /** @type {Table<typeof ranks[number]>} */
  const table = new Table(
    parent,
    [
      numberColumn("Rank", (row) => row.rank, String, { style: "text" }),
      ...columnsOf("Compute", "compute"),
      ...columnsOf("Waiting", "waiting"),
      ...columnsOf("Waited for by others", "caused"),
    ],
    ranks.length > 16 ? "Change" : "Rank",
  );
  table.show(ranks);
  parent.hidden = ranks.length < 2;
}

/**
 * @param {HTMLElement} section
 * @param {ComparisonData} data
 */
export function drawComparison(section, data) {
  drawRegionChanges(section, data);
  drawRankChanges(part(section, "div", "ranks"), data.ranks);

  /** @type {{ title: string, times: Pair<number> }[]} */
  const kinds = WAIT_KINDS.map((title, at) => ({ title, times: [data.waits[0][at], data.waits[1][at]] }));
  const [waits, parent] = [kinds.filter(({ times }) => times.some(Boolean)), part(section, "div", "waits")];
  /** @type {Column<typeof waits[number]>} */
  const kindColumn = { title: "Kind", key: (row) => row.title, cell: (row) => row.title, style: "name" };
  new Table(parent, [kindColumn, ...changeColumns(waits, (row) => row.times)], "Change").show(waits);
  parent.hidden = waits.length === 0;

  /** @type {(kept: number, all: number, noun: string) => string} */
  const cut = (kept, all, noun) =>
    kept < all
      ? `Of ${formatCount(all)} ${noun}, the ${formatCount(kept)} that changed most are listed. `
      : "";
  const basis = data.isPerStep ? "Times are of the median step. " : "Start-up is left out. ";
  part(section, "span", "detail").textContent =
    basis +
    cut(data.regions.length, data.regionCount, "regions") +
    cut(data.ranks.length, data.rankCount, "ranks");
}
