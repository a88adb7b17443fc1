// The part of an axis that a chart shows, and the gestures and keys that change it.

import { hideTooltip } from "./tooltip.js";

export class Zoom {
  start = 0;
  /** The pixels that the range is drawn in. The chart sets them. */
  left = 0;
  width = 1;
  /** @type {(() => void)[]} They hear of each change. */
  listeners = [];

  /**
   * @param {number} extent The length of the whole axis.
   * @param {number} least The shortest range.
   */
  constructor(extent, least) {
    this.extent = Math.max(extent, least);
    this.least = least;
    this.end = this.extent;
  }

  get length() {
    return this.end - this.start;
  }

  /** @param {number} value */
  toPixel(value) {
    return this.left + ((value - this.start) / this.length) * this.width;
  }

  /** @param {number} x */
  toValue(x) {
    return this.start + ((x - this.left) / this.width) * this.length;
  }

  /**
   * Shows a range, or the nearest one that the axis has.
   * @param {number} start
   * @param {number} end
   * @param {number} [margin] Room on either side, as a share of the range.
   */
  show(start, end, margin = 0) {
    const length = Math.min(Math.max((end - start) * (1 + 2 * margin), this.least), this.extent);
    this.start = Math.min(Math.max((start + end - length) / 2, 0), this.extent - length);
    this.end = this.start + length;
    for (const listener of this.listeners) listener();
  }

  /**
   * @param {number} factor Below 1 to zoom in.
   * @param {number} [fixed] The value that stays in its place.
   */
  scale(factor, fixed = (this.start + this.end) / 2) {
    const allowed = Math.max(factor, this.least / this.length);
    this.show(fixed - (fixed - this.start) * allowed, fixed + (this.end - fixed) * allowed);
  }

  /** @param {number} pixels */
  pan(pixels) {
    const shift = (pixels / this.width) * this.length;
    this.show(this.start + shift, this.end + shift);
  }

  /**
   * @param {HTMLElement} section It has the buttons of `zoom.html`.
   * @param {HTMLCanvasElement} canvas
   * @param {(x: number, y: number) => void} onClick For a press that is no drag.
   */
  attach(section, canvas, onClick) {
    const actions = {
      in: () => this.scale(0.5),
      out: () => this.scale(2),
      reset: () => this.show(0, this.extent),
    };
    for (const [name, action] of Object.entries(actions)) {
      section.querySelector(`[data-zoom="${name}"]`)?.addEventListener("click", action);
    }
    const [back, forth] = [-1, 1].map((sign) => () => this.pan((sign * this.width) / 8));
    const { in: closer, out: further, reset } = actions;
    onKeys(canvas, {
      "+": closer,
      "=": closer,
      w: closer,
      "-": further,
      s: further,
      0: reset,
      a: back,
      d: forth,
    });

    // A plain turn of the wheel is left to the page, which must stay easy to scroll past a chart.
    canvas.addEventListener(
      "wheel",
      (event) => {
        const isZoom = event.ctrlKey || event.metaKey;
        if (!isZoom && Math.abs(event.deltaX) <= Math.abs(event.deltaY)) return;
        event.preventDefault();
        if (isZoom)
          this.scale(1.01 ** Math.max(-40, Math.min(event.deltaY, 40)), this.toValue(event.offsetX));
        else this.pan(event.deltaX);
      },
      { passive: false },
    );
    onDrag(
      canvas,
      (_, x, previousX) => this.pan(previousX - x),
      (from, x, y) => from === null && onClick(x, y),
      (factor, x) => this.scale(factor, this.toValue(x)),
    );
  }
}

/**
 * @param {HTMLElement} element
 * @param {Record<string, () => void>} actions By key. With a modifier, a key is left to the browser.
 */
export function onKeys(element, actions) {
  element.addEventListener("keydown", (event) => {
    if (event.ctrlKey || event.metaKey || event.altKey || !Object.hasOwn(actions, event.key)) return;
    event.preventDefault();
    actions[event.key]();
  });
}

/**
 * Follows sideways drags, and pinches.
 * @param {HTMLElement} element
 * @param {(from: number, x: number, previousX: number) => void} onMove
 * @param {(from: number | null, x: number, y: number) => void} onEnd `from` is null after a mere click.
 * @param {(factor: number, x: number) => void} [onPinch] The factor is below 1 as the fingers part.
 */
export function onDrag(element, onMove, onEnd, onPinch) {
  /** @type {Map<number, Pair<number>>} Where each pointer that is down was last heard of. */
  const down = new Map();
  let [from, hasMoved] = [0, false];
  element.addEventListener("pointerdown", ({ button, pointerId, offsetX, offsetY }) => {
    if (button !== 0) return;
    element.setPointerCapture(pointerId);
    down.set(pointerId, [offsetX, offsetY]);
    [from, hasMoved] = [offsetX, down.size > 1];
  });
  element.addEventListener("pointermove", ({ pointerId, offsetX, offsetY }) => {
    const previous = down.get(pointerId);
    if (!previous || (!hasMoved && Math.abs(offsetX - from) < 4)) return;
    hideTooltip();
    const other = [...down.values()].find((place) => place !== previous);
    if (other) {
      const gap = (/** @type {number[]} */ [x, y]) => Math.max(Math.hypot(x - other[0], y - other[1]), 1);
      onPinch?.(gap(previous) / gap([offsetX, offsetY]), other[0]);
    } else onMove(from, offsetX, previous[0]);
    down.set(pointerId, [offsetX, offsetY]);
    hasMoved = true;
  });
  element.addEventListener("pointerup", ({ pointerId, offsetX, offsetY }) => {
    if (down.delete(pointerId) && !down.size) onEnd(hasMoved ? from : null, offsetX, offsetY);
  });
  element.addEventListener("pointercancel", ({ pointerId }) => down.delete(pointerId));
}
