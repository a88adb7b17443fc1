// What the time of each rank and each step goes to.

/** @import { Column } from "./table.js" */
import { bar, fillLegend, fillMenu, part, swatch } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { WAITING_BACKGROUND } from "./theme.js";
import { formatCount, formatPercent, formatRange, formatTime } from "./units.js";

/** @typedef {{ range: Pair<number>, parts: number[], caused: number | null }} BreakdownRow */

const BREAKDOWN_PARTS = [
  ["Compute", "var(--work)", "Compute alone"],
  ["Overlap", "var(--overlap)", "Compute and communication at once"],
  ["Communication", "var(--communication)", "Communication that no compute hides, apart from waiting"],
  ["Waiting", WAITING_BACKGROUND, "Communication that is spent waiting for other ranks"],
  ["Copies", "var(--memory)", "Nothing but copies and fills"],
  ["Starved", "var(--annotation)", "Idle, because the host has not launched more work"],
  ["Idle", "var(--idle)", "Idle for another reason"],
];

/**
 * Parts that add up to the span, in the order of `BREAKDOWN_PARTS`.
 * @param {Times} times
 */
function disjointParts([compute, hidden, exposed, copies, idle, starved, waiting]) {
  // Waiting is added over threads and streams, and compute may hide some of it.
  const waited = Math.min(waiting, exposed);
  const parts = [compute - hidden, hidden, exposed - waited, waited, copies, starved, idle - starved];
  return parts.map((time) => Math.max(time, 0));
}

/** @param {number} time */
function timeOrDash(time) {
  return time ? formatTime(time) : "–";
}

/** @param {BreakdownRow} row */
function spanOf({ parts }) {
  return parts.reduce((sum, time) => sum + time);
}

/**
 * @param {HTMLElement} parent
 * @param {string} title
 * @param {number[]} used The parts that any row has.
 * @param {Column<BreakdownRow> | false} last
 * @param {string} sortedBy
 */
function breakdownTable(parent, title, used, last, sortedBy) {
  let longest = 1;
  const stacked = (/** @type {BreakdownRow} */ row) =>
    bar(
      BREAKDOWN_PARTS.map(([name, background], at) => {
        const time = row.parts[at];
        return [
          time / longest,
          background,
          `${name}: ${formatTime(time)}, ${formatPercent(time / spanOf(row))}`,
        ];
      }),
    );
  /** @type {(at: number) => Column<BreakdownRow>} */
  const partColumn = (at) => {
    const [name, , hint] = BREAKDOWN_PARTS[at];
    return numberColumn(name, (row) => row.parts[at], timeOrDash, { hint });
  };
  /** @type {Table<BreakdownRow>} */
  const table = new Table(
    parent,
    [
      { title, key: (row) => row.range[0], cell: (row) => formatRange(row.range), startsAscending: true },
      { title: "", cell: stacked, style: "graphic" },
      numberColumn("Span", spanOf, formatTime),
      ...used.map(partColumn),
      last,
    ],
    sortedBy,
  );
  return (/** @type {BreakdownRow[]} */ rows) => {
    longest = rows.reduce((most, row) => Math.max(most, spanOf(row)), 1);
    table.show(rows);
    return table;
  };
}

/**
 * @param {HTMLElement} section
 * @param {BreakdownData} data
 * @returns {Follow}
 */
export function drawBreakdown(section, { ranks, steps, isOfDevices, rankCount }) {
  const used = [...BREAKDOWN_PARTS.keys()].filter((at) =>
    ranks.some((row) => disjointParts(row.total)[at] > 0),
  );
  fillLegend(
    section,
    used.map((at) => [swatch(BREAKDOWN_PARTS[at][1]), BREAKDOWN_PARTS[at][0]]),
  );
  const [stepMenu, rankMenu] = [part(section, "select", "step"), part(section, "select", "rank")];
  const hasSteps = steps.length > 1;
  fillMenu(stepMenu, hasSteps ? ["All steps", ...steps.map((range) => `Step ${formatRange(range)}`)] : []);
  fillMenu(
    rankMenu,
    ranks.length > 1 ? ["Mean of the ranks", ...ranks.map(({ rank }) => `Rank ${rank}`)] : [],
  );
  part(section, "div", "steps").hidden = !hasSteps;

  const hasWaits = ranks.some((row) => row.caused > 0);
  const hint = "The waiting of other ranks that began with this one, over the whole run";
  /** @type {Column<BreakdownRow>} */
  const caused = numberColumn("Holds others up", (row) => row.caused, timeOrDash, { hint });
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
        if (!times) return [];
        return {
          range: [row.rank, row.rank],
          parts: disjointParts(times),
          caused: step < 0 ? row.caused : null,
        };
      }),
    );
  const drawSteps = () =>
    showSteps(
      steps.flatMap((range, step) => {
        const chosen = rankMenu.selectedIndex > 0 ? [ranks[rankMenu.selectedIndex - 1]] : ranks;
        const all = chosen
          .map((row) => row.steps[step])
          .filter((times) => times !== null)
          .map(disjointParts);
        const mean = (/** @type {number} */ at) =>
          all.reduce((sum, parts) => sum + parts[at], 0) / all.length;
        return all.length ? { range, parts: [...BREAKDOWN_PARTS.keys()].map(mean), caused: null } : [];
      }),
    );
  stepMenu.addEventListener("change", drawRanks);
  rankMenu.addEventListener("change", drawSteps);
  drawRanks();
  drawSteps();

  const sentences = [
    isOfDevices
      ? "Each rank's accelerator, from its first work to its last."
      : "Each rank's host. Compute is all the time in which none of its threads communicates.",
    steps.some(([first, last]) => first < last) &&
      "Neighbouring steps are added up, to keep this file small.",
    ranks.length < rankCount && `${formatCount(ranks.length)} of ${formatCount(rankCount)} ranks are listed.`,
  ];
  part(section, "p", "note").textContent = sentences.filter(Boolean).join(" ");

  return ({ rank, step }) => {
    const holdsStep = (/** @type {Pair<number>} */ [first, last]) =>
      step !== null && first <= step && step <= last;
    stepMenu.selectedIndex = steps.findIndex(holdsStep) + 1;
    drawRanks().mark((row) => row.range[0] === rank);
    drawSteps().mark((row) => holdsStep(row.range));
  };
}
