// The point of the timeline that the keys move, and what it shows.

/** @import { Lane } from "./lanes.js" */
/** @import { Timeline } from "./timeline.js" */
import { CALL_HEIGHT } from "./lane-painter.js";
import { onKeys } from "./zoom.js";

const KEY_STEP = 0.1;
const LANES_PER_PAGE = 20;
/** The point stays this far inside the ends, as a share of the width. */
const EDGE = 0.003;

export class KeyPointer {
  /** @type {Lane | undefined} */
  lane;
  /** A row of the lane's call stacks, or -1 for its strip. */
  depth = -1;
  /** How far across the width it is. */
  share = 0.5;
  /** Whether the keys were used since the mouse was. */
  isActive = false;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    const { canvas, zoom } = timeline;
    /** @type {Record<string, (lane: Lane) => void>} */
    const actions = {
      ArrowUp: (lane) => (this.depth >= 0 ? this.depth-- : this.changeLane(lane, -1)),
      ArrowDown: (lane) => (this.depth + 1 < rowCount(lane) ? this.depth++ : this.changeLane(lane, 1)),
      PageUp: (lane) => this.changeLane(lane, -LANES_PER_PAGE),
      PageDown: (lane) => this.changeLane(lane, LANES_PER_PAGE),
      ArrowLeft: () => this.shift(-KEY_STEP),
      ArrowRight: () => this.shift(KEY_STEP),
      Home: () => this.shift(-zoom.extent / zoom.length),
      End: () => this.shift(zoom.extent / zoom.length),
      Enter: (lane) => timeline.toggleStacks(lane),
      " ": () => timeline.chooseWait(...this.place()),
    };
    const handlers = Object.entries(actions).map(([key, act]) => {
      const handler = () => {
        // The first move up or down only shows where the point is.
        const isNew = !this.lane && /Up|Down/.test(key);
        this.lane ??= timeline.laneAt(0) ?? timeline.order[0];
        if (!isNew) act(this.lane);
        this.depth = Math.min(this.depth, rowCount(this.lane) - 1);
        this.isActive = true;
        timeline.scrollTo(this.lane, this.depth);
        timeline.redraw();
      };
      return [key, handler];
    });
    onKeys(canvas, Object.fromEntries(handlers));
    for (const event of ["pointermove", "pointerdown", "blur"])
      canvas.addEventListener(event, () => (this.isActive = false));
    canvas.addEventListener("keydown", ({ key }) => (this.isActive &&= key !== "Escape"));
  }

  /** @param {Lane | undefined} lane */
  moveTo(lane) {
    [this.lane, this.depth, this.share] = [lane, -1, 0.5];
  }

  /**
   * @param {Lane} lane
   * @param {number} count
   */
  changeLane(lane, count) {
    const { order } = this.timeline;
    const next = order[Math.max(0, Math.min(order.indexOf(lane) + count, order.length - 1))];
    if (next !== lane) [this.lane, this.depth] = [next, count === -1 ? rowCount(next) - 1 : -1];
  }

  /**
   * Keeps the point in the middle by panning, and moves it where the axis ends.
   * @param {number} widths
   */
  shift(widths) {
    const { zoom } = this.timeline;
    const time = zoom.start + (this.share + widths) * zoom.length;
    zoom.show(time - zoom.length / 2, time + zoom.length / 2);
    this.share = Math.max(EDGE, Math.min((time - zoom.start) / zoom.length, 1 - EDGE));
  }

  /** @returns {Pair<number>} On the canvas. */
  place() {
    const { zoom, size, scroller } = this.timeline;
    const down = this.depth < 0 ? size.strip / 2 : size.whole + (this.depth + 0.5) * CALL_HEIGHT;
    return [zoom.left + this.share * zoom.width, (this.lane?.top ?? 0) + down - scroller.scrollTop];
  }
}

/** @param {Lane} lane */
function rowCount(lane) {
  return lane.showsStacks ? lane.content.rows.length : 0;
}
