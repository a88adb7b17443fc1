// The heat map of who sends what to whom, and the same cells as a table.

/** @import { Grid } from "./heat-map.js" */
/** @import { Column } from "./table.js" */
import { fillMenu, part } from "./dom.js";
import { HeatMap } from "./heat-map.js";
import { numberColumn, Table } from "./table.js";
import { counted, formatBandwidth, formatBytes, formatCount, formatRange } from "./units.js";

/** @typedef {TrafficData["cells"][number]} Cell */
/** @typedef {{ title: string, value: (cell: Cell) => number | null, format: (value: number) => string }} Measure */

/** @type {Measure[]} */
const MEASURES = [
  { title: "Bytes", value: (cell) => cell[2], format: formatBytes },
  { title: "Messages", value: (cell) => cell[3] || null, format: formatCount },
  {
    title: "Bandwidth",
    value: (cell) => (cell[4] ? (1e9 * cell[2]) / cell[4] : null),
    format: formatBandwidth,
  },
];

/**
 * @param {HTMLElement} section
 * @param {TrafficData} data
 * @returns {{ follow: Follow }}
 */
export function drawTraffic(section, { blocks, cells, slowLinks, unaddressed }) {
  const [menu, measures] = [
    part(section, "select"),
    MEASURES.filter(({ value }) => cells.some((cell) => value(cell) !== null)),
  ];
  fillMenu(
    menu,
    measures.map(({ title }) => title),
  );
  const blockOf = (/** @type {number} */ rank) =>
    blocks.findIndex(([first, last]) => first <= rank && rank <= last);
  const byEnds = new Map(cells.map((cell) => [`${cell[0]} ${cell[1]}`, cell]));
  /** @type {(measure: Measure, from: number, to: number) => number | null} */
  const amount = ({ value }, from, to) => {
    const cell = byEnds.get(`${from} ${to}`);
    return cell ? value(cell) : null;
  };
  /** @type {Grid["describe"]} */
  const describe = (from, to) => {
    const lines = measures.flatMap((measure) => {
      const value = amount(measure, from, to);
      return value === null ? [] : `${measure.title}: ${measure.format(value)}`;
    });
    return [
      `Rank ${formatRange(blocks[from])} to rank ${formatRange(blocks[to])}`,
      ...(lines.length ? lines : ["Nothing is sent"]),
    ];
  };
  const labels = blocks.map(([first]) => first);
  /** @type {Grid} */
  const grid = {
    rows: ["Sender", labels],
    columns: ["Receiver", labels],
    value: (from, to) => amount(measures[menu.selectedIndex], from, to),
    format: (value) => measures[menu.selectedIndex].format(value),
    describe,
    outlined: slowLinks.map((link) => link.map(blockOf)),
  };
  const map = new HeatMap(part(section, "canvas"), grid, 64);
  menu.addEventListener("change", map.redraw);

  /** @type {(title: string, end: number) => Column<Cell>} */
  const rankColumn = (title, end) =>
    numberColumn(
      title,
      (cell) => cell[end],
      (block) => formatRange(blocks[block]),
      { startsAscending: true },
    );
  /** @type {Column<Cell>} */
  const senders = { ...rankColumn("From", 0), holdsRank: (cell, rank) => cell[0] === blockOf(rank) };
  const amounts = measures.map(({ title, value, format }) => numberColumn(title, value, format));
  const table = new Table(part(section, "div", "rows"), [senders, rankColumn("To", 1), ...amounts], "Bytes");
  table.show(cells);
  const sentences = [
    "What each rank sends to each other rank. Collectives are in it only where the input gives their links.",
    blocks.some(([first, last]) => first < last) && "Neighbouring ranks share a row and a column.",
    slowLinks.length > 0 && "Slow links are outlined.",
    unaddressed > 0 && `${counted(unaddressed, "message")} with an unknown end are left out.`,
  ];
  part(section, "p", "note").textContent = sentences.filter(Boolean).join(" ");

  return {
    follow({ link }) {
      map.current = link?.map(blockOf) ?? null;
      if (link) menu.selectedIndex = measures.length - 1;
      table.mark((cell) => cell[0] === map.current?.[0] && cell[1] === map.current[1]);
      map.redraw();
    },
  };
}
