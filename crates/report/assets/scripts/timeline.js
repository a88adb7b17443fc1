// The timeline: lays out the lanes, draws those in sight, and answers the pointer and the keys.

import { fillBox, freshPen, keepDrawn } from "./canvas.js";
import { part } from "./dom.js";
import { Gutter } from "./gutter.js";
import { CALL_HEIGHT, LanePainter, laneSize } from "./lane-painter.js";
import { describePoint, sliceAt } from "./lane-probe.js";
import { Lane } from "./lanes.js";
import { TimeAxis } from "./time-axis.js";
import { convertCommand, explainTimeline } from "./timeline-notes.js";
import { TimelineSearch } from "./timeline-search.js";
import { hideTooltip, hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { onKeys, Zoom } from "./zoom.js";

const PLAIN_HEIGHT = 28;
/** With more lanes, they start out thin, and share this many pixels if they can. */
const MAX_PLAIN_LANES = 22;
const THIN_ROOM = 620;

export class Timeline {
  size = laneSize(PLAIN_HEIGHT);
  /** @type {number | null} The rank of the finding that was followed. */
  markedRank = null;
  /** @type {Lane | undefined} The lane that the keys act on. */
  current;

  /**
   * @param {HTMLElement} section
   * @param {TimelineData} data
   * @param {Region[]} regions
   * @param {string} paths
   */
  constructor(section, data, regions, paths) {
    this.data = data;
    this.regions = regions;
    this.paths = paths;
    this.origin = Number(data.origin);
    this.lanes = data.lanes.map((lane) => new Lane(lane));
    this.scroller = part(section, "div", "lanes");
    this.canvas = part(this.scroller, "canvas");
    this.command = part(section, "code", "command");
    this.zoom = new Zoom(data.duration, 10);
    this.axis = new TimeAxis(part(section, "canvas", "axis"), this.zoom, data);
    this.redraw = keepDrawn(this.canvas, () => this.draw());
    this.zoom.onChange = this.redraw;
    this.search = new TimelineSearch(section, this, this.redraw, (lane, call) => {
      this.select(lane);
      this.zoom.show(call.start, call.end, 0.5);
    });
    explainTimeline(section, data, regions);
    this.listen(section);

    const menu = part(section, "select");
    menu.value = this.lanes.length > MAX_PLAIN_LANES ? "thin" : this.lanes.length > 2 ? "plain" : "stacks";
    const thinHeight = Math.max(6, Math.min(Math.floor(THIN_ROOM / this.lanes.length), 16));
    const applyMenu = () => {
      this.size = laneSize(menu.value === "thin" ? thinHeight : PLAIN_HEIGHT);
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
  follow({ rank, range }) {
    this.markedRank = rank;
    const lane = this.lanes.find((lane) => rank !== null && lane.data.rank === rank);
    if (lane) this.scroller.scrollTop = lane.top - this.scroller.clientHeight / 3;
    this.zoom.show(...(range ?? this.data.active), range ? 0.75 : 0);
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
    zoom.attach(section, canvas, (x, y) =>
      x < zoom.left ? this.toggleStacks(this.laneAt(y)) : this.describe(x, y),
    );
    canvas.addEventListener("dblclick", ({ offsetX: x, offsetY: y }) => {
      const point = this.pointAt(x, y);
      const slice = point && sliceAt(...point);
      if (slice) zoom.show(slice.start, slice.end, 0.1);
    });

    // The keys point at the middle of the current lane.
    const move = (/** @type {number} */ lanes, /** @type {number} */ widths) => () => {
      const at = this.current ? this.lanes.indexOf(this.current) + lanes : 0;
      const lane = this.lanes[Math.max(0, Math.min(at, this.lanes.length - 1))];
      this.select(lane);
      zoom.pan(widths * zoom.width);
      this.describe(zoom.left + zoom.width / 2, lane.top - this.scroller.scrollTop + this.size.strip / 2);
    };
    onKeys(canvas, {
      ArrowUp: move(-1, 0),
      ArrowDown: move(1, 0),
      PageUp: move(-20, 0),
      PageDown: move(20, 0),
      ArrowLeft: move(0, -0.1),
      ArrowRight: move(0, 0.1),
      Enter: () => this.toggleStacks(this.current ?? this.lanes[0]),
    });
  }

  /** @param {Lane} lane */
  select(lane) {
    const { scroller } = this;
    const lowest = lane.top + this.size.whole - scroller.clientHeight;
    scroller.scrollTop = Math.min(Math.max(scroller.scrollTop, lowest), lane.top);
    this.current = lane;
  }

  /** @param {Lane | undefined} lane */
  toggleStacks(lane) {
    if (lane) lane.showsStacks = !lane.showsStacks;
    this.layOut();
  }

  layOut() {
    let top = 0;
    for (const lane of this.lanes) {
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
    return this.lanes.findLast((lane) => lane.top <= y + this.scroller.scrollTop);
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
    const inSight = this.lanes.filter((lane) => lane.top + lane.height > top && lane.top < top + height);
    pen.translate(0, -Math.round(top));
    for (const x of this.axis.draw()) fillBox(pen, "track", x, top, 1, height);
    gutter.draw(inSight, this.markedRank, this.current);
    const painter = new LanePainter(pen, zoom, this.regions, this.size, this.search.matches);
    for (const lane of inSight) painter.paint(lane);
    for (const lane of inSight) painter.paintCriticalPath(lane, this.lanes);
    const shown = inSight.map((lane) => lane.data);
    this.command.textContent = convertCommand(this.paths, this.data, zoom, shown);
  }
}
