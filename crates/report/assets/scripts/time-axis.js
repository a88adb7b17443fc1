// The timeline's axis: times, steps, and a drag that chooses a range.

/** @import { Zoom } from "./zoom.js" */
import { fillBox, freshPen, writeText } from "./canvas.js";
import { axisUnit, formatInstant, roundStep } from "./units.js";
import { onDrag } from "./zoom.js";

const TICK_SPACING = 84;
const AXIS_ROW = 20;

export class TimeAxis {
  /** @type {Pair<number> | null} The pixels that a drag has covered. */
  chosen = null;

  /**
   * @param {HTMLCanvasElement} canvas
   * @param {Zoom} zoom
   * @param {TimelineData} data
   */
  constructor(canvas, zoom, data) {
    this.canvas = canvas;
    this.zoom = zoom;
    this.steps = data.steps;
    this.origin = Number(data.origin);
    const onMove = (/** @type {number} */ from, /** @type {number} */ x) => {
      this.chosen = [Math.min(from, x), Math.max(from, x)];
      this.draw();
    };
    onDrag(canvas, onMove, () => {
      if (this.chosen) zoom.show(zoom.toValue(this.chosen[0]), zoom.toValue(this.chosen[1]));
      this.chosen = null;
    });
  }

  /** @returns {number[]} The pixels of the ticks. */
  draw() {
    const { zoom, origin } = this;
    const height = this.steps.length ? 2 * AXIS_ROW : AXIS_ROW;
    const pen = freshPen(this.canvas, height);
    if (this.chosen) fillBox(pen, "selected", this.chosen[0], 0, this.chosen[1] - this.chosen[0], height);

    // Far from the origin, ticks count from a base, so that they stay short.
    const step = roundStep((zoom.length * TICK_SPACING) / zoom.width);
    const first = Math.ceil((origin + zoom.start) / step) * step;
    const base = Math.abs(first) > 1000 * step ? first : 0;
    const unit = axisUnit(Math.max(Math.abs(first - base), Math.abs(origin + zoom.end - base)));
    if (base) writeText(pen, formatInstant(base, step), zoom.left - 8, 9, { align: "right", isBold: true });
    const ticks = [];
    for (let count = 0; count * step <= zoom.length; count++) {
      const time = first + count * step;
      const x = Math.round(zoom.toPixel(time - origin));
      if (x > zoom.left + zoom.width) break;
      ticks.push(x);
      fillBox(pen, "line", x, 2, 1, height);
      const text = `${base ? "+" : ""}${formatInstant(time - base, step, unit)}`;
      if (x + 52 < zoom.left + zoom.width) writeText(pen, text, x + 4, 9);
    }

    let takenUntil = 0;
    for (const [number, start, end] of this.steps) {
      const left = Math.max(zoom.toPixel(start), zoom.left, takenUntil);
      const width = Math.min(zoom.toPixel(end), zoom.left + zoom.width) - left;
      if (width < 2) continue;
      takenUntil = left + width;
      fillBox(pen, "selected", left, AXIS_ROW, width - 1, AXIS_ROW - 3);
      const text = width > 70 ? `Step ${number}` : `${number}`;
      writeText(pen, text, left + 4, 1.5 * AXIS_ROW - 1, { ink: "text", room: width - 7 });
    }
    return ticks;
  }
}
