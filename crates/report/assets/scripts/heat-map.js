// A grid of cells whose colour is a number.

import { fillBox, freshPen, keepDrawn, writeText } from "./canvas.js";
import { colour } from "./theme.js";
import { hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { onKeys } from "./zoom.js";

/**
 * @typedef {object} Grid
 * @property {[title: string, labels: number[]]} rows
 * @property {[title: string, labels: number[]]} columns
 * @property {(row: number, column: number) => number | null} value
 * @property {(value: number) => string} format
 * @property {(row: number, column: number) => (string | false)[]} describe The lines of a tooltip.
 * @property {number[][]} outlined Rows and columns.
 */

const MAP_MARGIN = { left: 52, top: 38, bottom: 44 };
const MAX_MAP_HEIGHT = 390;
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
  /** @type {number[] | null} The row and the column that are pointed at. */
  current = null;
  cellWidth = 1;
  cellHeight = 1;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Grid} grid
   * @param {number} tallestCell
   */
  constructor(canvas, grid, tallestCell) {
    this.canvas = canvas;
    this.grid = grid;
    this.tallestCell = tallestCell;
    this.redraw = keepDrawn(canvas, () => this.draw());
    hideTooltipOnLeaving(canvas);
    const point = (/** @type {MouseEvent} */ { offsetX, offsetY }) =>
      this.pointAt(
        Math.floor((offsetY - MAP_MARGIN.top) / this.cellHeight),
        Math.floor((offsetX - MAP_MARGIN.left) / this.cellWidth),
      );
    canvas.addEventListener("pointermove", point);
    canvas.addEventListener("click", point);
    const move = (/** @type {number} */ down, /** @type {number} */ right) => () =>
      this.current ? this.pointAt(this.current[0] + down, this.current[1] + right) : this.pointAt(0, 0);
    onKeys(canvas, {
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      ArrowLeft: move(0, -1),
      ArrowRight: move(0, 1),
    });
    this.draw();
  }

  /**
   * @param {number} down
   * @param {number} right
   */
  pointAt(down, right) {
    const { rows, columns, describe } = this.grid;
    const row = Math.max(0, Math.min(down, rows[1].length - 1));
    const column = Math.max(0, Math.min(right, columns[1].length - 1));
    showTooltip(this.canvas, ...this.corner(row + 0.5, column + 0.5), describe(row, column));
    if (this.current?.[0] !== row || this.current[1] !== column) this.redraw();
    this.current = [row, column];
  }

  /**
   * @param {number} row
   * @param {number} column
   * @returns {Pair<number>}
   */
  corner(row, column) {
    return [
      MAP_MARGIN.left + Math.round(column * this.cellWidth),
      MAP_MARGIN.top + Math.round(row * this.cellHeight),
    ];
  }

  /**
   * @param {number} row
   * @param {number} column
   * @returns {[x: number, y: number, width: number, height: number]}
   */
  cellBox(row, column) {
    const [[x, y], [right, bottom]] = [this.corner(row, column), this.corner(row + 1, column + 1)];
    const gap = Math.min(this.cellWidth, this.cellHeight) > 8 ? 1 : 0;
    return [x, y, Math.max(right - x - gap, 1), bottom - y - gap];
  }

  draw() {
    const {
      rows: [rowTitle, rows],
      columns: [columnTitle, columns],
      value,
      format,
      outlined,
    } = this.grid;
    const { left, top, bottom } = MAP_MARGIN;
    const width = Math.min(this.canvas.clientWidth - left - 2, Math.max(64 * columns.length, 200));
    const height = Math.min(this.tallestCell * rows.length, MAX_MAP_HEIGHT);
    [this.cellWidth, this.cellHeight] = [width / columns.length, height / rows.length];
    const pen = freshPen(this.canvas, top + height + bottom);
    const cells = rows.flatMap((_, row) =>
      columns.map((_, column) => ({ row, column, amount: value(row, column) })),
    );
    // Where cells share a pixel, the largest is drawn last.
    cells.sort((a, b) => (a.amount ?? 0) - (b.amount ?? 0));
    const most = cells[cells.length - 1].amount ?? 0;
    fillBox(pen, "track", left, top, width, height);
    for (const { row, column, amount } of cells) {
      if (amount !== null) fillBox(pen, heatColour(most && amount / most), ...this.cellBox(row, column));
    }
    const outline = (/** @type {number[]} */ [row, column], /** @type {string} */ ink) => {
      Object.assign(pen, { strokeStyle: colour(ink), lineWidth: 2 });
      pen.strokeRect(...this.cellBox(row, column));
    };
    for (const cell of outlined) outline(cell, "waiting");
    if (this.current) outline(this.current, "text");

    writeText(pen, columnTitle, left + width / 2, 8, { align: "center", isBold: true });
    writeText(pen, rowTitle, 0, top - 10, { isBold: true });
    const stride = (/** @type {number} */ cells) => 2 ** Math.max(0, Math.ceil(Math.log2(cells)));
    for (let at = 0; at < columns.length; at += stride(40 / this.cellWidth))
      writeText(pen, `${columns[at]}`, this.corner(0, at + 0.5)[0], top - 10, { align: "center" });
    for (let at = 0; at < rows.length; at += stride(16 / this.cellHeight))
      writeText(pen, `${rows[at]}`, left - 8, this.corner(at + 0.5, 0)[1] + 1, { align: "right" });
    const scale = Math.min(width, 390);
    for (let shade = 0; shade < SHADES; shade++)
      fillBox(
        pen,
        heatColour(shade / (SHADES - 1)),
        left + (shade * scale) / SHADES,
        top + height + 12,
        scale / SHADES + 1,
        8,
      );
    writeText(pen, format(0), left, top + height + 32);
    writeText(pen, format(most), left + scale, top + height + 32, { align: "right" });
  }
}
