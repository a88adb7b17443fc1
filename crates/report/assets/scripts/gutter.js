// The ranks and names to the left of the lanes.

/** @import { Pen } from "./canvas.js" */
/** @import { LaneSize } from "./lane-painter.js" */
/** @import { Lane } from "./lanes.js" */
import { fillBox, writeText } from "./canvas.js";

/** A little more than the average character takes. */
const CHARACTER_WIDTH = 7;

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
    this.prefix = canvasWidth < 600 ? "" : "Rank ";
    const lastRank = lanes.findLast(({ data }) => data.rank !== null)?.data.rank;
    this.rankWidth = lastRank === undefined ? 5 : 14 + 8 * `${this.prefix}${lastRank}`.length;
    const longest = Math.max(...lanes.map(({ data }) => data.name.length + 4));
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
    inSight.forEach((lane, at) => {
      const { rank, name } = lane.data;
      const y = lane.top + this.size.padding + this.size.strip / 2 + 1;
      if (rank !== null && rank !== inSight[at - 1]?.data.rank) {
        if (at > 0 && rank === inSight[at + 1]?.data.rank)
          fillBox(pen, "line", 0, lane.top - 1, canvasWidth, 1);
        writeText(pen, `${this.prefix}${rank}`, 5, y, { ink: isMarked(lane) ? "bad" : "text", isBold: true });
      }
      const room = this.width - this.rankWidth - 4;
      // In "GPU 0: stream 7", the end is what tells a lane from its neighbours.
      const label = CHARACTER_WIDTH * (name.length + 2) > room ? name.replace(/^[^:]*: /, "") : name;
      writeText(pen, `${lane.showsStacks ? "▾" : "▸"} ${label}`, this.rankWidth, y, { room });
    });
  }
}
