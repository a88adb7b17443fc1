// What the canvases share: their resolution, when they are drawn, and their text.

import { colour } from "./theme.js";

/** @typedef {CanvasRenderingContext2D} Pen */

const TEXT_SIZE = 11.5;
const FONT_FAMILY = getComputedStyle(document.body).fontFamily;

/**
 * Clears a canvas and gives it a height. The pen's unit is a CSS pixel.
 * @param {HTMLCanvasElement} canvas
 * @param {number} height
 */
export function freshPen(canvas, height) {
  canvas.style.height = `${height}px`;
  canvas.width = Math.round(canvas.clientWidth * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {Pen} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.textBaseline = "middle";
  return pen;
}

/**
 * Calls `draw` when the width of `element` or the theme changes.
 * @param {Element} element
 * @param {() => void} draw
 * @returns {() => void} Asks for a drawing. Those asked for within a frame are one.
 */
export function keepDrawn(element, draw) {
  let [frame, width] = [0, element.clientWidth];
  const request = () => {
    cancelAnimationFrame(frame);
    if (element.isConnected) frame = requestAnimationFrame(draw);
  };
  new ResizeObserver(() => {
    if (width !== element.clientWidth) request();
    width = element.clientWidth;
  }).observe(element);
  addEventListener("theme", request);
  return request;
}

/**
 * @param {Pen} pen
 * @param {string | CanvasPattern} style The name of a colour, or a pattern.
 * @param {[x: number, y: number, width: number, height: number]} box
 */
export function fillBox(pen, style, ...box) {
  pen.fillStyle = typeof style === "string" ? colour(style) : style;
  pen.fillRect(...box);
}

/**
 * Writes text, with its end cut off if it is wider than `room`.
 * @param {Pen} pen
 * @param {string} text
 * @param {number} x
 * @param {number} y
 * @param {{ ink?: string, align?: CanvasTextAlign, room?: number, size?: number, isBold?: boolean }} [options]
 * @returns {number} Its width.
 */
export function writeText(pen, text, x, y, options = {}) {
  const { ink = "muted", align = "left", room = 1000, size = TEXT_SIZE, isBold } = options;
  Object.assign(pen, { font: `${isBold ? 600 : 400} ${size}px ${FONT_FAMILY}`, textAlign: align });
  let length = Math.min(text.length, Math.ceil(room / 3));
  for (;;) {
    const shown = length < text.length ? `${text.slice(0, length)}…` : text;
    const { width } = pen.measureText(shown);
    if (width <= room) {
      pen.fillStyle = colour(ink);
      pen.fillText(shown, x, y);
      return width;
    }
    length = Math.min(length - 1, Math.floor((length * room) / width));
    if (length < 2) return 0;
  }
}

/**
 * Diagonal lines.
 * @param {Pen} pen
 * @param {string} ink
 */
export function hatching(pen, ink) {
  const tile = new OffscreenCanvas(6, 6);
  const tilePen = /** @type {OffscreenCanvasRenderingContext2D} */ (tile.getContext("2d"));
  tilePen.fillStyle = colour(ink);
  for (let at = 0; at < 6; at++) tilePen.fillRect(at, 5 - at, 1, 1);
  return /** @type {CanvasPattern} */ (pen.createPattern(tile, "repeat"));
}

/**
 * A line that ends in a head. With `bend`, it bows out through that x.
 * @param {Pen} pen
 * @param {string} ink
 * @param {Pair<number>} from
 * @param {Pair<number>} to
 * @param {number} [bend]
 */
export function drawArrow(pen, ink, [fromX, fromY], [x, y], bend) {
  Object.assign(pen, { strokeStyle: colour(ink), fillStyle: colour(ink), lineWidth: 1.5 });
  const way = bend === undefined ? "L" : `C${bend},${fromY} ${bend},${y} `;
  pen.stroke(new Path2D(`M${fromX},${fromY} ${way}${x},${y}`));
  const angle = bend === undefined ? Math.atan2(y - fromY, x - fromX) : 0;
  const [left, right] = [-0.45, 0.45].map(
    (turn) => `${x - 9 * Math.cos(angle + turn)},${y - 9 * Math.sin(angle + turn)}`,
  );
  pen.fill(new Path2D(`M${x},${y} L${left} L${right} z`));
}
