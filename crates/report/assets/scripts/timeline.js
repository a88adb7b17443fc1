// The timeline: lays out the lanes, draws those in sight, and answers the pointer.

import { fillBox, freshPen, keepDrawn } from "./canvas.js";
import { part } from "./dom.js";
import { Gutter } from "./gutter.js";
import { CALL_HEIGHT, LanePainter, laneSize } from "./lane-painter.js";
import { describePoint, sliceAt, stretchAt } from "./lane-probe.js";
import { Lane } from "./lanes.js";
import { Spotlight } from "./spotlight.js";
import { TimeAxis } from "./time-axis.js";
import { KeyPointer } from "./timeline-keys.js";
import { convertCommand, explainTimeline } from "./timeline-notes.js";
import { findCalls, TimelineSearch } from "./timeline-search.js";
import { hideTooltip, hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { Zoom } from "./zoom.js";

const PLAIN_HEIGHT = 28;
/** The least that holds a name. */
const THIN_HEIGHT = 16;
/** With more lanes, they start out thin. */
const MAX_PLAIN_LANES = 22;
/** A laptop shows this many pixels of lanes. Those of a finding that lie further down move to the top. */
const SURELY_IN_SIGHT = 260;

export class Timeline {
  size = laneSize(PLAIN_HEIGHT);
  /** @type {number | null} The rank of the finding that was followed. */
  markedRank = null;

  /**
   * @param {HTMLElement} section
   * @param {TimelineData} data
   * @param {Region[]} regions
   * @param {ConvertData} convert
   */
  constructor(section, data, regions, convert) {
    this.data = data;
    this.regions = regions;
    this.convert = convert;
    this.origin = Number(data.origin);
    this.lanes = data.lanes.map((lane) => new Lane(lane));
    /** The lanes from the top down. */
    this.order = this.lanes;
    this.scroller = part(section, "div", "lanes");
    this.canvas = part(this.scroller, "canvas");
    this.command = part(section, "code", "command");
    this.zoom = new Zoom(data.duration, 10);
    this.axis = new TimeAxis(part(section, "canvas", "axis"), this.zoom, data);
    this.redraw = keepDrawn(this.canvas, () => this.draw());
    this.zoom.listeners.push(this.redraw);
    this.spotlight = new Spotlight(section, this);
    /** @type {KeyPointer} */
    this.keys = new KeyPointer(this);
    this.search = new TimelineSearch(section, this, this.redraw, (lane, call) => {
      this.keys.moveTo(lane);
      this.scrollTo(lane, -1);
      this.zoom.show(call.start, call.end, 0.5);
    });
    explainTimeline(section, data, regions);
    this.listen(section);

    const menu = part(section, "select");
    menu.value = this.lanes.length > MAX_PLAIN_LANES ? "thin" : this.lanes.length > 2 ? "plain" : "stacks";
    const applyMenu = () => {
      this.size = laneSize(menu.value === "thin" ? THIN_HEIGHT : PLAIN_HEIGHT);
      for (const lane of this.lanes) lane.showsStacks = menu.value === "stacks";
      this.layOut();
    };
    menu.addEventListener("change", () => {
      const topmost = this.laneAt(0);
      applyMenu();
      this.scroller.scrollTop = topmost?.top ?? 0;
    });
    applyMenu();
    this.zoom.show(...data.active);
    this.draw();
  }

  /** @param {Focus} focus */
  follow({ rank, region, range, wait }) {
    const { spotlight, lanes } = this;
    this.markedRank = rank;
    this.search.clear();
    this.keys.moveTo(undefined);
    spotlight.clear();
    const own = lanes.filter(({ data }) => rank === null || data.rank === rank);
    if (wait) spotlight.showWait(lanes[wait.lane], wait);
    else if (!range && region !== null) {
      const [longest] = findCalls(
        own.filter(({ data }) => data.kind !== "derived"),
        (other) => other === region,
      );
      if (longest) spotlight.showCall(longest.lane, longest.call);
    }
    const [first] = spotlight.boxes;
    // The culprit's other lanes show what it does meanwhile.
    const culprit = spotlight.boxes.at(-1)?.lane.data.rank ?? rank;
    const others = lanes.filter(({ data }) => culprit !== null && data.rank === culprit);
    this.bringToTop([...spotlight.boxes.map(({ lane }) => lane), ...others]);
    if (first) this.zoom.show(first.start, first.end, 0.75);
    else this.zoom.show(...(range ?? this.data.active), range ? 0.75 : 0);
  }

  /** @param {Lane[]} wanted */
  bringToTop(wanted) {
    this.order = this.lanes;
    this.layOut();
    if (wanted.some((lane) => lane.top + this.size.whole > SURELY_IN_SIGHT)) {
      for (const lane of wanted) lane.showsStacks = false;
      this.order = [...new Set([...wanted, ...this.lanes])];
      this.layOut();
    }
    this.scroller.scrollTop = 0;
  }

  /** @param {HTMLElement} section */
  listen(section) {
    const { canvas, zoom } = this;
    this.scroller.addEventListener("scroll", this.redraw);
    addEventListener("resize", this.redraw);
    hideTooltipOnLeaving(canvas);
    canvas.addEventListener(
      "pointermove",
      (event) => event.buttons || this.describe(event.offsetX, event.offsetY),
    );
    zoom.attach(section, canvas, (x, y) => {
      if (x < zoom.left) return this.toggleStacks(this.laneAt(y));
      this.describe(x, y);
      this.chooseWait(x, y);
    });
    canvas.addEventListener("dblclick", ({ offsetX: x, offsetY: y }) => {
      const point = this.pointAt(x, y);
      const slice = point && sliceAt(...point);
      if (slice) zoom.show(slice.start, slice.end, 0.1);
    });
    part(this.spotlight.caption, "button").addEventListener("click", () => {
      this.spotlight.clear();
      this.bringToTop([]);
    });
  }

  /**
   * Shows what the wait at a point is for. The lanes stay where they are, under the pointer.
   * @param {number} x
   * @param {number} y
   */
  chooseWait(x, y) {
    const [lane, , time = 0] = this.pointAt(x, y) ?? [];
    const wait =
      lane && (stretchAt(lane.content.rankWaits, time, 0) ?? stretchAt(lane.content.localWaits, time, 0));
    if (!lane || !wait) return;
    this.spotlight.showWait(lane, wait);
    this.redraw();
  }

  /**
   * @param {Lane} lane
   * @param {number} depth A row of its call stacks, or -1.
   */
  scrollTo(lane, depth) {
    const { scroller } = this;
    const bottom = lane.top + this.size.whole + (depth + 1) * CALL_HEIGHT;
    const top = depth < 0 ? lane.top : bottom - CALL_HEIGHT;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, bottom - scroller.clientHeight), top);
  }

  /** @param {Lane | undefined} lane */
  toggleStacks(lane) {
    if (lane) lane.showsStacks = !lane.showsStacks;
    this.layOut();
  }

  layOut() {
    let top = 0;
    for (const lane of this.order) {
      const stacks = lane.showsStacks ? lane.content.rows.length * CALL_HEIGHT + 6 : 0;
      Object.assign(lane, { top, height: this.size.whole + stacks });
      top += lane.height;
    }
    // The canvas is as high as what is in sight, and sticks to the top of a box as high as all lanes.
    Object.assign(part(this.scroller, "div").style, { height: `${top}px`, overflow: "clip" });
    this.redraw();
  }

  /** @param {number} y */
  laneAt(y) {
    return this.order.findLast((lane) => lane.top <= y + this.scroller.scrollTop);
  }

  /**
   * @param {number} x
   * @param {number} y
   * @returns {[lane: Lane, depth: number, time: number, slack: number] | undefined}
   */
  pointAt(x, y) {
    const [lane, { zoom }] = [this.laneAt(y), this];
    if (!lane || x < zoom.left) return;
    const depth = Math.floor((y + this.scroller.scrollTop - lane.top - this.size.whole) / CALL_HEIGHT);
    return [lane, depth, zoom.toValue(x), (2 * zoom.length) / zoom.width];
  }

  /**
   * @param {number} x
   * @param {number} y
   */
  describe(x, y) {
    const [lane, point] = [this.laneAt(y), this.pointAt(x, y)];
    this.canvas.style.cursor = point ? "" : "pointer";
    if (!lane) return hideTooltip();
    const about = lane.data.kind === "derived" ? "It repeats other lanes, and no figure counts it" : "";
    showTooltip(this.canvas, x, y, point ? describePoint(this, ...point) : [lane.title, about]);
  }

  draw() {
    const { zoom, scroller, canvas } = this;
    const [top, height, width] = [scroller.scrollTop, scroller.clientHeight, canvas.clientWidth];
    if (!width || !height) return;
    const pen = freshPen(canvas, height);
    const gutter = new Gutter(pen, this.lanes, this.size, width);
    [zoom.left, zoom.width] = [gutter.width, Math.max(width - gutter.width, 1)];
    const inSight = this.order.filter((lane) => lane.top + lane.height > top && lane.top < top + height);
    pen.translate(0, -Math.round(top));
    for (const x of this.axis.draw()) fillBox(pen, "track", x, top, 1, height);
    gutter.draw(inSight, this.markedRank, this.keys.lane);
    const painter = new LanePainter(pen, zoom, this.regions, this.size, this.search.matches);
    for (const lane of inSight) painter.paint(lane);
    for (const lane of inSight) painter.paintCriticalPath(lane, this.lanes);
    this.spotlight.draw(pen, zoom, this.size);
    if (this.keys.isActive) {
      const [x, y] = this.keys.place();
      fillBox(pen, "accent", x - 1, y + top - 7, 2, 14);
      this.describe(x, y);
    }
    const shown = inSight.map((lane) => lane.data);
    this.command.textContent = convertCommand(this.convert, this.data, zoom, shown);
  }
}
