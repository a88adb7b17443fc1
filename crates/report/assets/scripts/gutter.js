// The ranks and names to the left of the lanes.

/** @import { Pen } from "./canvas.js" */
/** @import { LaneSize } from "./lane-painter.js" */
/** @import { Lane } from "./lanes.js" */
import { fillBox, TEXT_SIZE, writeText } from "./canvas.js";

/** A little more than the average character takes. */
const CHARACTER_WIDTH = 7;
const LINE_HEIGHT = 11;

export class Gutter {
  /**
   * @param {Pen} pen
   * @param {Lane[]} lanes
   * @param {LaneSize} size
   * @param {number} canvasWidth
   */
  constructor(pen, lanes, size, canvasWidth) {
    this.pen = pen;
    this.size = size;
    this.canvasWidth = canvasWidth;
    this.hasNames = size.whole >= LINE_HEIGHT;
    this.prefix = this.hasNames && canvasWidth < 600 ? "" : "Rank ";
    const lastRank = lanes.findLast(({ data }) => data.rank !== null)?.data.rank;
    this.rankWidth = lastRank === undefined ? 5 : 14 + 8 * `${this.prefix}${lastRank}`.length;
    const longest = this.hasNames ? Math.max(...lanes.map(({ data }) => data.name.length + 4)) : 0;
    // The axis writes the time that its ticks count from above the gutter.
    const wanted = Math.max(this.rankWidth + CHARACTER_WIDTH * longest, 100);
    this.width = Math.round(Math.min(wanted, Math.max(canvasWidth / 5, 100)));
  }

  /**
   * @param {Lane[]} inSight
   * @param {number | null} markedRank
   * @param {Lane | undefined} current
   */
  draw(inSight, markedRank, current) {
    const { pen, canvasWidth } = this;
    const isMarked = (/** @type {Lane} */ { data }) => data.rank !== null && data.rank === markedRank;
    for (const lane of inSight) {
      if (isMarked(lane) || lane === current) fillBox(pen, "selected", 0, lane.top, canvasWidth, lane.height);
      if (lane === current) fillBox(pen, "accent", 0, lane.top, 2, lane.height);
    }
    // Where lanes are too thin to label each, the marked rank has the right of way.
    const markedTop = inSight.find(isMarked)?.top ?? -Infinity;
    let freeFrom = -Infinity;
    inSight.forEach((lane, at) => {
      const { rank, name } = lane.data;
      const y = lane.top + Math.max(this.size.padding + this.size.strip / 2 + 1, 6);
      const startsRank = rank !== inSight[at - 1]?.data.rank;
      const isClear = y >= freeFrom && Math.abs(lane.top - markedTop) >= LINE_HEIGHT;
      if (startsRank && rank !== null && (isClear || lane.top === markedTop)) {
        if (at > 0 && rank === inSight[at + 1]?.data.rank)
          fillBox(pen, "line", 0, lane.top - 1, canvasWidth, 1);
        writeText(pen, `${this.prefix}${rank}`, 5, y, { ink: isMarked(lane) ? "bad" : "text", isBold: true });
        freeFrom = y + (this.hasNames ? 0 : 2 * LINE_HEIGHT);
      }
      const [room, size] = [this.width - this.rankWidth - 4, Math.min(TEXT_SIZE, this.size.whole - 1.5)];
      if (this.hasNames)
        writeText(pen, `${lane.showsStacks ? "▾" : "▸"} ${name}`, this.rankWidth, y, { room, size });
    });
  }
}
