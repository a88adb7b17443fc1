// A chart of a few lines over two linear axes.

/** @import { Pen } from "./canvas.js" */
import { fillBox, freshPen, keepDrawn, writeText } from "./canvas.js";
import { make, swatch } from "./dom.js";
import { colour } from "./theme.js";
import { hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { formatBytes, formatCount, formatInstant, formatTime, roundStep } from "./units.js";
import { onKeys } from "./zoom.js";

const FRAME = { left: 72, right: 28, top: 22, height: 190, bottom: 38 };
/** With more points, a line has no dots. */
const MAX_DOTS = 80;

/** @type {Record<PlotUnit, (value: number) => string>} */
const PLOT_FORMATS = {
  time: formatTime,
  bytes: formatBytes,
  count: formatCount,
  ratio: (value) => value.toFixed(2),
};

/**
 * Round values within a range, each with its label.
 * @param {Pair<number>} range
 * @param {number} most
 * @param {PlotUnit} unit
 * @returns {[number, string][]}
 */
function plotTicks([low, high], most, unit) {
  const least = (high - low) / most;
  const step = unit === "bytes" ? 2 ** Math.ceil(Math.log2(Math.max(least, 1))) : roundStep(least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, at) => {
    const value = (first + at) * step;
    if (unit === "time") return [value, value ? formatInstant(value, step) : "0"];
    return [value, unit === "bytes" ? formatBytes(value) : formatCount(value)];
  });
}

export class Plot {
  /** @type {number | null} The position among the stops of the one that is pointed at. */
  current = null;

  /**
   * @param {HTMLElement} parent
   * @param {PlotData} data
   */
  constructor(parent, data) {
    this.data = data;
    const points = data.series.flatMap((series) => series.points);
    /** The values along the bottom at which any line has a point. */
    this.stops = [...new Set(points.map(([x]) => x))].sort((a, b) => a - b);
    /** @type {Pair<number>} */
    this.xRange = [this.stops[0], Math.max(this.stops[this.stops.length - 1], this.stops[0] + 1)];
    this.highest = 1.05 * Math.max(1, ...points.map(([, y]) => y));
    const measured = data.series.filter((series) => !series.isReference);
    this.inks = data.series.map((series) => (series === measured.at(-1) ? "accent" : "muted"));
    const ariaLabel = `${data.y[0]} against ${data.x[0]}. The arrow keys move from point to point.`;
    this.canvas = make("canvas", { tabIndex: 0, role: "application", ariaLabel });
    const entries = data.series.map(({ name }, at) =>
      make("span", {}, swatch(`var(--${this.inks[at]})`), name),
    );
    parent.append(make("div", { className: "legend" }, ...entries), this.canvas);
    this.redraw = keepDrawn(this.canvas, () => this.draw());

    hideTooltipOnLeaving(this.canvas);
    const point = (/** @type {MouseEvent} */ { offsetX }) => {
      const distances = this.stops.map((stop) => Math.abs(this.place([stop, 0])[0] - offsetX));
      this.pointAt(distances.indexOf(Math.min(...distances)));
    };
    this.canvas.addEventListener("pointermove", point);
    this.canvas.addEventListener("click", point);
    const move = (/** @type {number} */ shift) => () =>
      this.pointAt(this.current === null ? 0 : this.current + shift);
    onKeys(this.canvas, {
      ArrowLeft: move(-1),
      ArrowRight: move(1),
      Home: () => this.pointAt(0),
      End: () => this.pointAt(Infinity),
    });
    this.draw();
  }

  /**
   * @param {Pair<number>} point
   * @returns {Pair<number>}
   */
  place([x, y]) {
    const [[low, high], width] = [this.xRange, this.canvas.clientWidth - FRAME.left - FRAME.right];
    return [
      FRAME.left + ((x - low) / (high - low)) * width,
      FRAME.top + (1 - y / this.highest) * FRAME.height,
    ];
  }

  /** @param {number} position */
  pointAt(position) {
    this.current = Math.max(0, Math.min(position, this.stops.length - 1));
    const [stop, { x, y, series }] = [this.stops[this.current], this.data];
    const lines = series.map(({ name, points }) => {
      const values = points.filter((point) => point[0] === stop).map((point) => point[1]);
      return values.length > 0 && `${name}: ${PLOT_FORMATS[y[1]](Math.max(...values))}`;
    });
    showTooltip(this.canvas, this.place([stop, 0])[0], FRAME.top, [
      `${x[0]}: ${PLOT_FORMATS[x[1]](stop)}`,
      ...lines,
    ]);
    this.redraw();
  }

  draw() {
    const [{ x, y, series }, bottom] = [this.data, FRAME.top + FRAME.height];
    const pen = freshPen(this.canvas, bottom + FRAME.bottom);
    const width = this.canvas.clientWidth - FRAME.left - FRAME.right;
    for (const [value, text] of plotTicks([0, this.highest], 6, y[1])) {
      const level = Math.round(this.place([0, value])[1]);
      fillBox(pen, "line", FRAME.left, level, width, 1);
      writeText(pen, text, FRAME.left - 8, level, { align: "right" });
    }
    for (const [value, text] of plotTicks(this.xRange, Math.max(width / 90, 1), x[1])) {
      const [left] = this.place([value, 0]);
      fillBox(pen, "line", Math.round(left), bottom, 1, 4);
      writeText(pen, text, left, bottom + 13, { align: "center" });
    }
    writeText(pen, y[0], 0, 8, { isBold: true });
    writeText(pen, x[0], FRAME.left + width / 2, bottom + 30, { align: "center", isBold: true });
    if (this.current !== null)
      fillBox(pen, "muted", this.place([this.stops[this.current], 0])[0], FRAME.top, 1, FRAME.height);
    for (const [at, line] of series.entries()) this.drawSeries(pen, line, this.inks[at], width);
  }

  /**
   * @param {Pen} pen
   * @param {SeriesData} series
   * @param {string} ink
   * @param {number} width
   */
  drawSeries(pen, { points, band, holds, isReference }, ink, width) {
    if (band) {
      const [low, high] = band.map((value) => this.place([0, Math.min(value, this.highest)])[1]);
      pen.globalAlpha = 0.18;
      fillBox(pen, ink, FRAME.left, high - 1, width, low - high + 2);
      pen.globalAlpha = 1;
    }
    const places = points.map((point) => this.place(point));
    const moves = places.map(([x, y], at) =>
      at === 0 ? `M${x},${y}` : holds ? `H${x} V${y}` : `L${x},${y}`,
    );
    Object.assign(pen, { strokeStyle: colour(ink), lineWidth: 1.5 });
    pen.setLineDash(isReference ? [5, 4] : []);
    pen.stroke(new Path2D(moves.join(" ")));
    if (!holds && !isReference && places.length <= MAX_DOTS)
      for (const [x, y] of places) fillBox(pen, ink, x - 2.5, y - 2.5, 5, 5);
  }
}
