// The heat map of who sends what to whom, and the same cells as a table.

import { fillBox, freshPen, keepDrawn, writeText } from "./canvas.js";
import { fillMenu, part } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { colour } from "./theme.js";
import { hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { counted, formatBandwidth, formatBytes, formatCount, formatRange } from "./units.js";
import { onKeys } from "./zoom.js";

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
const MAP_MARGIN = { left: 52, top: 38, bottom: 44 };
const SHADES = 32;

/**
 * One hue from faint to strong, which reads the same to all eyes.
 * @param {number} share
 */
function heatColour(share) {
  const strength = 14 + (86 * Math.round(share * SHADES)) / SHADES;
  return `color-mix(in oklab, light-dark(#0a4a94, #a8d0ff) ${strength}%, var(--card))`;
}

export class HeatMap {
  /** @type {Pair<number> | null} The row and the column that are pointed at. */
  current = null;
  cellSize = 1;

  /**
   * @param {HTMLElement} section
   * @param {TrafficData} data
   */
  constructor(section, data) {
    const { blocks, cells, unaddressed } = data;
    this.data = data;
    this.canvas = part(section, "canvas");
    this.menu = part(section, "select");
    this.measures = MEASURES.filter(({ value }) => cells.some((cell) => value(cell) !== null));
    fillMenu(
      this.menu,
      this.measures.map(({ title }) => title),
    );
    this.redraw = keepDrawn(this.canvas, () => this.draw());
    this.menu.addEventListener("change", this.redraw);

    /** @type {(title: string, end: number) => import("./table.js").Column<Cell>} */
    const rankColumn = (title, end) =>
      numberColumn(
        title,
        (cell) => cell[end],
        (block) => formatRange(blocks[block]),
        { startsAscending: true },
      );
    const measureColumns = this.measures.map(({ title, value, format }) =>
      numberColumn(title, value, format),
    );
    this.table = new Table(
      part(section, "div", "rows"),
      [rankColumn("From", 0), rankColumn("To", 1), ...measureColumns],
      "Bytes",
    );
    this.table.show(cells);
    const sentences = [
      "What each rank sends to each other rank. Collectives are in it only where the input gives their links.",
      blocks.some(([first, last]) => first < last) && "Neighbouring ranks share a row and a column.",
      data.slowLinks.length > 0 && "Slow links are outlined.",
      unaddressed > 0 && `${counted(unaddressed, "message")} with an unknown end are left out.`,
    ];
    part(section, "p", "note").textContent = sentences.filter(Boolean).join(" ");
    this.listen();
    this.draw();
  }

  /** @param {Focus} focus */
  follow({ link }) {
    if (!link) return;
    const [from, to] = this.cellOf(link);
    this.current = [from, to];
    this.menu.selectedIndex = this.measures.length - 1;
    this.table.mark((cell) => cell[0] === from && cell[1] === to);
    this.redraw();
  }

  /** @param {Pair<number>} link */
  cellOf(link) {
    return link.map((rank) => this.data.blocks.findIndex(([, last]) => rank <= last));
  }

  listen() {
    hideTooltipOnLeaving(this.canvas);
    this.canvas.addEventListener("pointermove", ({ offsetX, offsetY }) => {
      const { cellSize } = this;
      this.pointAt(
        Math.floor((offsetY - MAP_MARGIN.top) / cellSize),
        Math.floor((offsetX - MAP_MARGIN.left) / cellSize),
      );
    });
    const move = (/** @type {number} */ down, /** @type {number} */ right) => () =>
      this.current ? this.pointAt(this.current[0] + down, this.current[1] + right) : this.pointAt(0, 0);
    onKeys(this.canvas, {
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      ArrowLeft: move(0, -1),
      ArrowRight: move(0, 1),
    });
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  pointAt(row, column) {
    const { blocks, cells } = this.data;
    const [from, to] = [row, column].map((at) => Math.max(0, Math.min(at, blocks.length - 1)));
    const cell = cells.find((cell) => cell[0] === from && cell[1] === to);
    const lines = this.measures.map(({ title, value, format }) => {
      const amount = cell ? value(cell) : null;
      return amount !== null && `${title}: ${format(amount)}`;
    });
    const title = `Rank ${formatRange(blocks[from])} to rank ${formatRange(blocks[to])}`;
    const [x, y] = this.corner(from + 0.5, to + 0.5);
    showTooltip(this.canvas, x, y, [title, ...(cell ? lines : ["Nothing is sent"])]);
    if (this.current?.[0] !== from || this.current[1] !== to) this.redraw();
    this.current = [from, to];
  }

  /**
   * @param {number} row
   * @param {number} column
   */
  corner(row, column) {
    return [
      MAP_MARGIN.left + Math.round(column * this.cellSize),
      MAP_MARGIN.top + Math.round(row * this.cellSize),
    ];
  }

  /**
   * @param {number} row
   * @param {number} column
   * @returns {[x: number, y: number, width: number, height: number]}
   */
  cellBox(row, column) {
    const [[x, y], [right, bottom]] = [this.corner(row, column), this.corner(row + 1, column + 1)];
    const gap = this.cellSize > 8 ? 1 : 0;
    return [x, y, right - x - gap, bottom - y - gap];
  }

  draw() {
    const { blocks, cells, slowLinks } = this.data;
    const { left, top, bottom } = MAP_MARGIN;
    const side = Math.min(this.canvas.clientWidth - left - 2, Math.max(64 * blocks.length, 200));
    this.cellSize = side / blocks.length;
    const pen = freshPen(this.canvas, top + side + bottom);
    const { value, format } = this.measures[this.menu.selectedIndex];
    const most = cells.reduce((most, cell) => Math.max(most, value(cell) ?? 0), 0);
    fillBox(pen, "track", left, top, side, side);
    for (const cell of cells) {
      const amount = value(cell);
      if (amount !== null) fillBox(pen, heatColour(most && amount / most), ...this.cellBox(cell[0], cell[1]));
    }
    const outline = (/** @type {number[]} */ [row, column], /** @type {string} */ ink) => {
      Object.assign(pen, { strokeStyle: colour(ink), lineWidth: 2 });
      pen.strokeRect(...this.cellBox(row, column));
    };
    for (const link of slowLinks) outline(this.cellOf(link), "waiting");
    if (this.current) outline(this.current, "text");

    writeText(pen, "Receiver", left + side / 2, 8, { align: "center", isBold: true });
    writeText(pen, "Sender", 0, top - 10, { isBold: true });
    for (let at = 0; at < blocks.length; at += 2 ** Math.max(0, Math.ceil(Math.log2(36 / this.cellSize)))) {
      const [x, y] = this.corner(at + 0.5, at + 0.5);
      writeText(pen, `${blocks[at][0]}`, x, top - 10, { align: "center" });
      writeText(pen, `${blocks[at][0]}`, left - 8, y + 1, { align: "right" });
    }
    for (let shade = 0; shade < SHADES; shade++) {
      fillBox(
        pen,
        heatColour(shade / (SHADES - 1)),
        left + (shade * side) / SHADES,
        top + side + 12,
        side / SHADES + 1,
        8,
      );
    }
    writeText(pen, format(0), left, top + side + 32);
    writeText(pen, format(most), left + side, top + side + 32, { align: "right" });
  }
}
