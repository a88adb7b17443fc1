// Tensors along execution order, on a log scale. Exact zeros have a band below it, and values that are
// not numbers one above.

/** @import { Pen } from "./canvas.js" */
import { fillBox, freshPen, keepDrawn, writeText } from "./canvas.js";
import { part } from "./dom.js";
import { colour } from "./theme.js";
import { hideTooltip, hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { formatCount, formatMeasure, roundStep } from "./units.js";
import { onKeys, Zoom } from "./zoom.js";

/** Each status has a shape as well as a colour. */
export const STATUSES = {
  finite: { title: "Finite", glyph: "●", ink: "work", isFault: false },
  equal: { title: "Equal", glyph: "●", ink: "annotation", isFault: false },
  close: { title: "Within tolerance", glyph: "●", ink: "work", isFault: false },
  unknown: { title: "Too little recorded", glyph: "", ink: "muted", isFault: false },
  onlyBase: { title: "Only in the base", glyph: "", ink: "muted", isFault: false },
  onlyNew: { title: "Only in the new run", glyph: "", ink: "muted", isFault: false },
  different: { title: "Different", glyph: "■", ink: "waiting", isFault: true },
  shape: { title: "Other shape", glyph: "■", ink: "text", isFault: true },
  inf: { title: "Inf", glyph: "▲", ink: "bad", isFault: true },
  nan: { title: "NaN", glyph: "✕", ink: "bad", isFault: true },
};

const PLOT = { left: 70, band: 22, scale: 220, flag: 17, bottom: 40 };

export class TensorChart {
  /** @type {TensorPoint | undefined} */
  current;

  /**
   * @param {HTMLElement} section
   * @param {TensorView} data
   * @param {Focus[]} flags The findings.
   * @param {(point: TensorPoint) => void} onChoose
   */
  constructor(section, data, flags, onChoose) {
    this.data = data;
    this.points = data.points.filter((point) => STATUSES[point.status].glyph);
    this.flags = flags;
    this.top = flags.length * PLOT.flag + 6;
    const powers = this.points.flatMap(({ value }) => (value ? [Math.log10(value)] : []));
    this.highest = powers.length ? Math.ceil(powers.reduce((a, b) => Math.max(a, b))) : 0;
    this.lowest = Math.floor(powers.reduce((a, b) => Math.min(a, b), this.highest - 4));
    this.canvas = part(section, "canvas");
    this.zoom = new Zoom(data.count, 1);
    this.redraw = keepDrawn(this.canvas, () => this.draw());
    this.zoom.listeners.push(this.redraw, hideTooltip);

    const { canvas, zoom } = this;
    hideTooltipOnLeaving(canvas);
    canvas.addEventListener(
      "pointermove",
      (event) => event.buttons || this.describe(this.nearest(event.offsetX, event.offsetY)),
    );
    const choose = (/** @type {TensorPoint | undefined} */ point) => point && onChoose(point);
    zoom.attach(section, canvas, (x, y) => {
      this.describe(this.nearest(x, y));
      choose(this.nearest(x, y));
    });
    const move = (/** @type {number} */ shift) => () => {
      const at = (this.current ? this.points.indexOf(this.current) : -1) + shift;
      const point = this.points[Math.max(0, Math.min(at, this.points.length - 1))];
      if (point && (point.order < zoom.start || point.order + 1 > zoom.end)) this.centre(point, zoom.length);
      this.describe(point);
    };
    onKeys(canvas, {
      ArrowLeft: move(-1),
      ArrowRight: move(1),
      Home: move(-Infinity),
      End: move(Infinity),
      Enter: () => choose(this.current),
    });
    this.draw();
  }

  /**
   * @param {TensorPoint} point
   * @param {number} length How many tensors to show around it.
   */
  centre(point, length) {
    this.current = point;
    this.zoom.show(point.order - length / 2, point.order + length / 2);
  }

  /** @param {number} power */
  level(power) {
    return (
      this.top + PLOT.band + 10 + ((this.highest - power) / (this.highest - this.lowest)) * (PLOT.scale - 20)
    );
  }

  /**
   * @param {TensorPoint} point
   * @returns {Pair<number>}
   */
  place({ order, status, value }) {
    const x = this.zoom.toPixel(order + 0.5);
    if (status === "nan" || status === "inf" || (value === null && STATUSES[status].isFault)) {
      return [x, this.top + PLOT.band / 2];
    }
    return [x, value ? this.level(Math.log10(value)) : this.top + 1.5 * PLOT.band + PLOT.scale];
  }

  inSight() {
    return this.points.filter(({ order }) => order + 0.5 >= this.zoom.start && order + 0.5 <= this.zoom.end);
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  nearest(x, y) {
    let [nearest, least] = [/** @type {TensorPoint | undefined} */ (undefined), 30];
    for (const point of this.inSight()) {
      const [pointX, pointY] = this.place(point);
      const distance = Math.hypot(pointX - x, pointY - y);
      if (distance < least) [nearest, least] = [point, distance];
    }
    return nearest;
  }

  /** @param {TensorPoint | undefined} point */
  describe(point) {
    if (!point) return showTooltip(this.canvas, 0, 0, []);
    const { name, status, value, iteration, rank, layout, line, code } = point;
    const measure = this.data.hasBase ? "error" : "largest magnitude";
    const facts = [layout, iteration !== null && `iteration ${iteration}`, rank !== null && `rank ${rank}`];
    showTooltip(this.canvas, ...this.place(point), [
      name,
      STATUSES[status].title + (value === null ? "" : `, ${measure} ${formatMeasure(value)}`),
      facts.filter(Boolean).join(", "),
      line && `${line}  ${code}`,
    ]);
    if (point !== this.current) this.redraw();
    this.current = point;
  }

  draw() {
    const { zoom } = this;
    const bottom = this.top + 2 * PLOT.band + PLOT.scale;
    [zoom.left, zoom.width] = [PLOT.left, this.canvas.clientWidth - PLOT.left - 6];
    const [pen, points] = [freshPen(this.canvas, bottom + PLOT.bottom), this.inSight()];
    this.drawScale(pen, bottom);
    this.drawOrder(pen, bottom, points);
    this.flags.forEach(({ tensor, label }, at) => {
      const x = Math.round(zoom.toPixel((tensor ?? 0) + 0.5));
      if (x < zoom.left || x > zoom.left + zoom.width) return;
      const line = this.data.points.find((point) => point.order === tensor)?.line;
      // Findings run from left to right, and each flag flies below the one before, or clear of its pole.
      const isLeftward = x > zoom.left + zoom.width / 2;
      const y = (isLeftward ? this.flags.length - 1 - at : at) * PLOT.flag;
      fillBox(pen, "bad", x, y + 2, 1, bottom - y - 2);
      const style = /** @type {const} */ ({ ink: "bad", isBold: true, align: isLeftward ? "right" : "left" });
      writeText(pen, line ? `${label}: ${line}` : `${label}`, x + (isLeftward ? -5 : 6), y + 9, style);
    });
    const radius = points.length > zoom.width / 3 ? 2 : 3;
    // Of the points that share a pixel and a status, one will do.
    const apart = new Map(
      points.map((point) => [`${this.place(point).map(Math.round)}${point.status}`, point]),
    );
    for (const point of apart.values()) drawGlyph(pen, point.status, ...this.place(point), radius);
    if (this.current && points.includes(this.current)) {
      pen.strokeStyle = colour("text");
      pen.beginPath();
      pen.arc(...this.place(this.current), 7, 0, 2 * Math.PI);
      pen.stroke();
    }
  }

  /**
   * @param {Pen} pen
   * @param {number} bottom
   */
  drawScale(pen, bottom) {
    const { left, width } = this.zoom;
    const label = (/** @type {string} */ text, /** @type {number} */ y) =>
      writeText(pen, text, left - 8, y, { align: "right" });
    const has = (/** @type {string[]} */ ...statuses) =>
      this.points.some((it) => statuses.includes(it.status));
    const topBand = has("shape") && !has("inf", "nan") ? "Shape" : "Inf, NaN";
    for (const [text, y] of Object.entries({ [topBand]: this.top, "Exactly 0": bottom - PLOT.band })) {
      fillBox(pen, "track", left, y, width, PLOT.band);
      label(text, y + PLOT.band / 2);
    }
    for (
      let power = this.highest;
      power >= this.lowest;
      power -= Math.ceil((this.highest - this.lowest) / 9)
    ) {
      fillBox(pen, "line", left, Math.round(this.level(power)), width, 1);
      label(power ? `1e${power}` : "1", this.level(power));
    }
  }

  /**
   * The numbers of the tensors, and where each iteration begins.
   * @param {Pen} pen
   * @param {number} bottom
   * @param {TensorPoint[]} points
   */
  drawOrder(pen, bottom, points) {
    const { zoom } = this;
    const step = roundStep((zoom.length * 70) / zoom.width);
    for (let number = Math.ceil((zoom.start + 0.5) / step) * step; number - 0.5 <= zoom.end; number += step) {
      const x = zoom.toPixel(number - 0.5);
      if (x < zoom.left + zoom.width - 16)
        writeText(pen, formatCount(number), x, bottom + 11, { align: "center" });
    }
    const starts = points.filter(
      (point, at) => point.iteration !== null && point.iteration !== points[at - 1]?.iteration,
    );
    const edge = (/** @type {number} */ at) =>
      zoom.toPixel(Math.max(starts[at]?.order ?? zoom.end, zoom.start));
    starts.forEach(({ iteration }, at) => {
      const [x, room] = [Math.round(edge(at)), edge(at + 1) - edge(at)];
      if (room < 6) return;
      if (at > 0) fillBox(pen, "line", x, this.top, 1, bottom - this.top);
      fillBox(pen, "selected", x, bottom + 22, room - 1, 17);
      writeText(pen, room > 90 ? `Iteration ${iteration}` : `${iteration}`, x + 4, bottom + 31, {
        ink: "text",
        room: room - 7,
      });
    });
  }
}

/**
 * @param {Pen} pen
 * @param {TensorPoint["status"]} status
 * @param {number} x
 * @param {number} y
 * @param {number} radius
 */
function drawGlyph(pen, status, x, y, radius) {
  const { glyph, ink } = STATUSES[status];
  const [r, side] = [radius + 0.5, 2 * radius + 1];
  const outlines = {
    "●": `M${x - radius},${y} a1,1 0 0 0 ${2 * radius},0 a1,1 0 0 0 ${-2 * radius},0`,
    "■": `M${x - radius},${y - radius} h${2 * radius} v${2 * radius} h${-2 * radius} z`,
    "▲": `M${x},${y - r} l${r},${side} h${-side} z`,
  };
  Object.assign(pen, { fillStyle: colour(ink), strokeStyle: colour(ink), lineWidth: 1.5 });
  if (glyph === "●" || glyph === "■" || glyph === "▲") pen.fill(new Path2D(outlines[glyph]));
  else pen.stroke(new Path2D(`M${x - r},${y - r} l${side},${side} m0,${-side} l${-side},${side}`));
}
