// What the timeline singles out: one call, or a wait with the waits behind it.

/** @import { Pen } from "./canvas.js" */
/** @import { LaneSize } from "./lane-painter.js" */
/** @import { Lane, Mark, Slice, Stretch } from "./lanes.js" */
/** @import { Zoom } from "./zoom.js" */
import { drawArrow } from "./canvas.js";
import { make, part, words } from "./dom.js";
import { within } from "./lanes.js";
import { colour } from "./theme.js";
import { formatTime } from "./units.js";

/** @typedef {Stretch & { lane: Lane, other: Lane, came: number }} Link `lane` waits until `other` has come. */

const MAX_LINKS = 4;
const MAX_CAPTION_NAME = 70;

export class Spotlight {
  /** @type {Link[]} The chosen wait, and then what held up its cause. */
  chain = [];
  /** @type {(Stretch & { lane: Lane, ink: string })[]} */
  boxes = [];

  /**
   * @param {HTMLElement} section
   * @param {{ lanes: Lane[], regions: Region[] }} timeline
   */
  constructor(section, { lanes, regions }) {
    this.caption = part(section, "p", "spotlight");
    this.lanes = lanes;
    this.regions = regions;
  }

  clear() {
    [this.chain, this.boxes, this.caption.hidden] = [[], [], true];
  }

  /**
   * @param {Lane} lane
   * @param {Slice} call
   */
  showCall(lane, call) {
    [this.chain, this.boxes] = [[], [{ lane, start: call.start, end: call.end, ink: "bad" }]];
    this.say(
      lane.title,
      ` spends ${formatTime(call.end - call.start)} in ${this.quote(call.region)}, the longest such call here.`,
    );
  }

  /**
   * @param {Lane} lane
   * @param {Stretch & Pick<Mark, "other" | "came">} wait
   */
  showWait(lane, wait) {
    this.chain = [];
    let [waiter, next] = [lane, /** @type {typeof wait | undefined} */ (wait)];
    while (next && next.came !== null && next.other >= 0 && this.chain.length < MAX_LINKS) {
      const link = {
        lane: waiter,
        start: next.start,
        end: next.end,
        other: this.lanes[next.other],
        came: next.came,
      };
      this.chain.push(link);
      [waiter, next] = [link.other, passedOn(link, wait)];
    }
    const [first, last] = [this.chain[0], this.chain.at(-1)];
    if (!last) return this.clear();
    const delay = {
      lane: last.other,
      start: Math.min(Math.max(first.start, last.start), last.came),
      end: last.came,
    };
    this.boxes = [...this.chain.map((link) => ({ ...link, ink: "accent" })), { ...delay, ink: "bad" }];
    const clauses = this.chain.flatMap((link, at) => [
      `${at ? ", which" : ""} waits ${formatTime(link.end - link.start)}${this.busyIn(link, " in ")} for `,
      make("b", { className: link === last ? "worse" : "" }, link.other.title),
    ]);
    this.say(first.lane.title, ...clauses, `${this.busyIn(delay, ", which is mostly in ")}.`);
  }

  /**
   * @param {string} subject
   * @param {(string | Node)[]} rest
   */
  say(subject, ...rest) {
    const parts = rest.map((item) => (typeof item === "string" ? make("span", {}, ...words(item)) : item));
    part(this.caption, "span").replaceChildren(make("b", {}, subject), ...parts);
    this.caption.hidden = false;
  }

  /** @param {number} region */
  quote(region) {
    const { name } = this.regions[region];
    return `\`${name.length > MAX_CAPTION_NAME ? `${name.slice(0, MAX_CAPTION_NAME)}…` : name}\``;
  }

  /**
   * Names the region that has most of a stretch, if one has.
   * @param {Stretch & { lane: Lane }} stretch
   * @param {string} lead
   */
  busyIn({ lane, start, end }, lead) {
    /** @type {Map<number, number>} */
    const sums = new Map();
    for (const slice of within(lane.content.strip, { start, end }).filter((slice) => !slice.shares))
      sums.set(
        slice.region,
        (sums.get(slice.region) ?? 0) + Math.min(slice.end, end) - Math.max(slice.start, start),
      );
    const most = [...sums].find(([, time]) => 2 * time > end - start);
    return most ? lead + this.quote(most[0]) : "";
  }

  /**
   * @param {Pen} pen
   * @param {Zoom} zoom
   * @param {LaneSize} size
   */
  draw(pen, zoom, size) {
    pen.save();
    pen.beginPath();
    pen.rect(zoom.left, 0, zoom.width, 1e7);
    pen.clip();
    for (const { lane, start, end, ink } of this.boxes) {
      const [left, right] = [Math.max(zoom.toPixel(start), 0), Math.min(zoom.toPixel(end), 1e5)];
      Object.assign(pen, { strokeStyle: colour(ink), lineWidth: 2 });
      if (right >= left)
        pen.strokeRect(left - 1, lane.top + 1, right - left + 2, size.strip + 2 * size.padding - 1);
    }
    const middle = (/** @type {Lane} */ { top }) => top + size.padding + size.strip / 2;
    for (const { lane, end, other, came } of this.chain)
      drawArrow(pen, "text", [zoom.toPixel(came), middle(other)], [zoom.toPixel(end), middle(lane)]);
    pen.restore();
  }
}

/**
 * The wait in which a link's cause spent most of the chosen one, and which it so passed on.
 * @param {Link} link
 * @param {Stretch} chosen
 */
function passedOn({ other, came }, chosen) {
  const { rankWaits, localWaits } = other.content;
  const overlap = (/** @type {Mark} */ wait) => Math.min(wait.end, came) - Math.max(wait.start, chosen.start);
  const waits = [rankWaits, localWaits].flatMap((marks) => within(marks, { start: chosen.start, end: came }));
  return waits.find((wait) => wait.end <= came && 2 * overlap(wait) > came - chosen.start);
}
