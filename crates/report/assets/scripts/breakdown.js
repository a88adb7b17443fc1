// What the time of each rank and each step goes to.

/** @import { Grid } from "./heat-map.js" */
/** @import { Column } from "./table.js" */
import { bar, fillLegend, fillMenu, part, swatch } from "./dom.js";
import { HeatMap } from "./heat-map.js";
import { numberColumn, Table } from "./table.js";
import { WAITING_BACKGROUND } from "./theme.js";
import { formatCount, formatPercent, formatRange, formatTime } from "./units.js";

/** @typedef {{ range: Pair<number>, times: number[], caused: number | null }} BreakdownRow */

/** In the order of `Times`, and named as `breakdown` and `waits` name them. */
const TIME_COLUMNS = [
  ["Span", "From the first event to the last"],
  ["Compute", "With the overlap"],
  ["Comms", "Communication, with the overlap and the waiting"],
  ["Overlap", "Compute and communication at once"],
  ["Copies", "Nothing but copies and fills"],
  ["Idle", "Nothing runs"],
  ["For host", "The part of the idle time in which the host has not launched more work"],
  ["Waiting", "For other ranks, added over threads and streams"],
];
const BAR_PARTS = [
  ["Compute alone", "var(--work)"],
  ["Overlap", "var(--overlap)"],
  ["Other communication", "var(--communication)"],
  ["Waiting that no compute hides", WAITING_BACKGROUND],
  ["Copies", "var(--memory)"],
  ["Idle for the host", "var(--annotation)"],
  ["Idle otherwise", "var(--idle)"],
];
/** With more ranks, neighbours share a row of the heat map. */
const MAX_MAP_ROWS = 128;

/**
 * Parts that add up to the span, in the order of `BAR_PARTS`.
 * @param {number[]} times
 */
function disjointParts([, compute, communication, overlap, copies, idle, starved, waiting]) {
  const waited = Math.min(waiting, communication - overlap);
  const parts = [
    compute - overlap,
    overlap,
    communication - overlap - waited,
    waited,
    copies,
    starved,
    idle - starved,
  ];
  return parts.map((time) => Math.max(time, 0));
}

/** @param {number} time */
function timeOrDash(time) {
  return time ? formatTime(time) : "–";
}

/**
 * @param {HTMLElement} parent
 * @param {"Rank" | "Step"} title
 * @param {number[]} used The times that any row has.
 * @param {Column<BreakdownRow> | false} last
 * @param {string} sortedBy
 */
function breakdownTable(parent, title, used, last, sortedBy) {
  let longest = 1;
  const stacked = (/** @type {BreakdownRow} */ { times }) =>
    bar(
      disjointParts(times).map((time, at) => [
        time / longest,
        BAR_PARTS[at][1],
        `${BAR_PARTS[at][0]}: ${formatTime(time)}, ${formatPercent(time / times[0])}`,
      ]),
    );
  /** @type {(at: number) => Column<BreakdownRow>} */
  const timeColumn = (at) =>
    numberColumn(TIME_COLUMNS[at][0], (row) => row.times[at], timeOrDash, { hint: TIME_COLUMNS[at][1] });
  /** @type {Column<BreakdownRow>} */
  const first = {
    title,
    key: (row) => row.range[0],
    cell: (row) => formatRange(row.range),
    startsAscending: true,
  };
  if (title === "Rank") first.holdsRank = (row, rank) => row.range[0] === rank;
  const table = new Table(
    parent,
    [first, { title: "", cell: stacked, style: "graphic" }, ...used.map(timeColumn), last],
    sortedBy,
  );
  return (/** @type {BreakdownRow[]} */ rows) => {
    longest = rows.reduce((most, row) => Math.max(most, row.times[0]), 1);
    table.show(rows);
    return table;
  };
}

/**
 * @param {HTMLElement} section
 * @param {BreakdownData} data
 * @param {number[]} used
 */
function drawStepMap(section, { ranks, steps }, used) {
  const menu = part(section, "select", "measure");
  fillMenu(
    menu,
    used.map((at) => TIME_COLUMNS[at][0]),
  );
  menu.value = "Compute";
  menu.selectedIndex = Math.max(menu.selectedIndex, 0);
  const size = Math.ceil(ranks.length / MAX_MAP_ROWS);
  const blocks = Array.from({ length: Math.ceil(ranks.length / size) }, (_, at) =>
    ranks.slice(at * size, (at + 1) * size),
  );
  /** @type {(row: number, step: number) => { rank: number, time: number } | undefined} */
  const most = (row, step) => {
    const all = blocks[row].flatMap(({ rank, steps: { [step]: times } }) =>
      times ? { rank, time: times[used[menu.selectedIndex]] } : [],
    );
    return all.sort((a, b) => b.time - a.time)[0];
  };
  /** @type {Grid} */
  const grid = {
    rows: ["Rank", blocks.map(([{ rank }]) => rank)],
    columns: ["Step", steps.map(([first]) => first)],
    value: (row, step) => most(row, step)?.time ?? null,
    format: formatTime,
    describe: (row, step) => {
      const cell = most(row, step);
      return [
        `Rank ${cell?.rank ?? blocks[row][0].rank}, step ${formatRange(steps[step])}`,
        cell ? `${menu.value}: ${formatTime(cell.time)}` : "Not recorded",
        size > 1 && `The most of ${blocks[row].length} neighbouring ranks`,
      ];
    },
    outlined: [],
  };
  menu.addEventListener("change", new HeatMap(part(section, "canvas"), grid, 24).redraw);
}

/**
 * @param {HTMLElement} section
 * @param {BreakdownData} data
 * @returns {{ follow: Follow }}
 */
export function drawBreakdown(section, data) {
  const { ranks, steps, isOfDevices, rankCount } = data;
  const used = [...TIME_COLUMNS.keys()].filter((at) => ranks.some((row) => row.total[at] > 0));
  const drawn = BAR_PARTS.filter((_, at) => ranks.some((row) => disjointParts(row.total)[at] > 0));
  fillLegend(
    section,
    drawn.map(([title, background]) => [swatch(background), title]),
  );
  const [stepMenu, rankMenu] = [part(section, "select", "step"), part(section, "select", "rank")];
  const hasSteps = steps.length > 1;
  fillMenu(stepMenu, hasSteps ? ["All steps", ...steps.map((range) => `Step ${formatRange(range)}`)] : []);
  fillMenu(
    rankMenu,
    ranks.length > 1 ? ["Mean of the ranks", ...ranks.map(({ rank }) => `Rank ${rank}`)] : [],
  );
  part(section, "div", "steps").hidden = !hasSteps;
  part(section, "div", "grid").hidden = ranks.length < 2;
  if (hasSteps && ranks.length > 1) drawStepMap(section, data, used);

  const hasWaits = ranks.some((row) => row.caused > 0);
  const hint = "The waiting of other ranks that began with this one, over the whole run";
  /** @type {Column<BreakdownRow>} */
  const caused = numberColumn("Began here", (row) => row.caused, timeOrDash, { hint });
  // Of many ranks, those that stand out come first.
  const sortedBy = ranks.length <= 16 ? "Rank" : hasWaits ? caused.title : "Compute";
  const showRanks = breakdownTable(
    part(section, "div", "by-rank"),
    "Rank",
    used,
    hasWaits && caused,
    sortedBy,
  );
  const showSteps = breakdownTable(part(section, "div", "by-step"), "Step", used, false, "Step");

  const drawRanks = () =>
    showRanks(
      ranks.flatMap((row) => {
        const step = stepMenu.selectedIndex - 1;
        const times = step < 0 ? row.total : row.steps[step];
        return times ? { range: [row.rank, row.rank], times, caused: step < 0 ? row.caused : null } : [];
      }),
    );
  const drawSteps = () =>
    showSteps(
      steps.flatMap((range, step) => {
        const chosen = rankMenu.selectedIndex > 0 ? [ranks[rankMenu.selectedIndex - 1]] : ranks;
        const all = chosen.map((row) => row.steps[step]).filter((times) => times !== null);
        const mean = (/** @type {number} */ at) =>
          all.reduce((sum, times) => sum + times[at], 0) / all.length;
        return all.length ? { range, times: [...TIME_COLUMNS.keys()].map(mean), caused: null } : [];
      }),
    );
  stepMenu.addEventListener("change", drawRanks);
  rankMenu.addEventListener("change", drawSteps);
  drawRanks();
  drawSteps();

  const sentences = [
    isOfDevices
      ? "Device time, from each rank's first kernel to its last."
      : "Host time. A rank communicates while any of its threads does.",
    steps.some(([first, last]) => first < last) &&
      "Neighbouring steps are added up, to keep this file small.",
    ranks.length < rankCount &&
      `${formatCount(ranks.length)} of ${formatCount(rankCount)} ranks are listed: the first, and those that findings name.`,
  ];
  part(section, "p", "note").textContent = sentences.filter(Boolean).join(" ");

  return {
    follow({ rank, step }) {
      const holdsStep = (/** @type {Pair<number>} */ [first, last]) =>
        step !== null && first <= step && step <= last;
      stepMenu.selectedIndex = steps.findIndex(holdsStep) + 1;
      drawRanks().mark((row) => row.range[0] === rank);
      drawSteps().mark((row) => holdsStep(row.range));
    },
  };
}
