// Draws lanes. What is narrower than a pixel is added up by column, so that nothing drops out of sight.

/** @import { Pen } from "./canvas.js" */
/** @import { Lane, Mark, Slice, Stretch } from "./lanes.js" */
/** @import { Zoom } from "./zoom.js" */
import { fillBox, hatching, writeText } from "./canvas.js";
import { within } from "./lanes.js";
import { DERIVED_KIND, KINDS, regionBackground } from "./theme.js";

export const CALL_HEIGHT = 17;

const UNMATCHED_OPACITY = 0.15;

/** @typedef {ReturnType<typeof laneSize>} LaneSize */

/**
 * Divides the height of a lane among its strip and the critical path below that.
 * @param {number} whole
 */
export function laneSize(whole) {
  const [padding, path] = whole > 20 ? [2, 3] : [0, 2];
  return { whole, padding, path, strip: whole - path - 2.5 * padding - Number(!padding) };
}

export class LanePainter {
  /** @type {[text: string, x: number, y: number, room: number][]} They go on top of any waiting. */
  labels = [];

  /**
   * @param {Pen} pen
   * @param {Zoom} zoom
   * @param {Region[]} regions
   * @param {LaneSize} size
   * @param {boolean[] | null} matches For each region, during a search.
   */
  constructor(pen, zoom, regions, size, matches) {
    this.pen = pen;
    this.zoom = zoom;
    this.regions = regions;
    this.size = size;
    this.matches = matches;
    this.rankHatch = hatching(pen, "rgb(122 35 0 / 0.35)");
    this.localHatch = hatching(pen, "color-mix(in srgb, var(--muted) 40%, transparent)");
  }

  /** @param {Lane} lane */
  paint(lane) {
    const [{ pen, size }, { content }] = [this, lane];
    const top = lane.top + size.padding;
    const forcedKind = lane.data.kind === "derived" ? DERIVED_KIND : undefined;
    this.paintSlices(content.strip, top, size.strip, forcedKind);
    pen.globalAlpha = this.matches ? UNMATCHED_OPACITY : 1;
    this.paintWaits(content.localWaits, top, [this.localHatch]);
    this.paintWaits(content.rankWaits, top, ["waiting", this.rankHatch]);
    if (lane.showsStacks) {
      content.rows.forEach((calls, depth) => {
        this.paintSlices(calls, lane.top + size.whole + depth * CALL_HEIGHT, CALL_HEIGHT - 1, forcedKind);
      });
    }
    pen.globalAlpha = 1;
    for (const [text, x, y, room] of this.labels.splice(0))
      writeText(pen, text, x, y, { ink: "label", room });
    if (this.matches && !lane.showsStacks) this.underlineMatches(lane, top + size.strip);
  }

  /**
   * @param {Slice[]} slices
   * @param {number} top
   * @param {number} height
   * @param {number} [forcedKind]
   */
  paintSlices(slices, top, height, forcedKind) {
    const { pen, zoom, matches } = this;
    const columns = [this.newColumns(KINDS.length), matches && this.newColumns(KINDS.length)];
    for (const slice of within(slices, zoom)) {
      const [left, right] = this.pixels(slice);
      const { name, kind: ownKind } = this.regions[slice.region];
      const [kind, isDimmed] = [forcedKind ?? ownKind, matches !== null && !matches[slice.region]];
      const sums = columns[Number(isDimmed)] ?? [];
      if (slice.shares) {
        for (const [at, share] of slice.shares.entries())
          this.cover(sums[forcedKind ?? at], left, right, share);
      } else if (right - left < 3) {
        this.cover(sums[kind], left, right, 1);
      } else {
        pen.globalAlpha = isDimmed ? UNMATCHED_OPACITY : 1;
        const fill = forcedKind === undefined ? regionBackground(kind, slice.region) : "derived";
        fillBox(pen, fill, left, top, right - left - 0.5, height);
      }
      if (right - left > 28 && height > 10 && !isDimmed) {
        this.labels.push([
          slice.shares ? "short calls" : name,
          left + 4,
          top + height / 2 + 0.5,
          right - left - 7,
        ]);
      }
    }
    if (columns[1]) this.paintColumns(columns[1], top, height, UNMATCHED_OPACITY);
    if (columns[0]) this.paintColumns(columns[0], top, height, 1);
  }

  /**
   * Stacks the kinds by their shares. A column that is mostly idle is paler.
   * @param {Float32Array[]} sums
   * @param {number} top
   * @param {number} height
   * @param {number} opacity
   */
  paintColumns(sums, top, height, opacity) {
    this.forEachRun(sums, (left, width, shares) => {
      const busy = shares.reduce((sum, share) => sum + share);
      this.pen.globalAlpha = opacity * Math.min(1, 0.35 + busy);
      let bottom = top + height;
      shares.forEach((share, kind) => {
        const part = (share / busy) * height;
        bottom -= part;
        if (part > 0) fillBox(this.pen, KINDS[kind].colour, left, bottom, width, part);
      });
    });
  }

  /**
   * Covers the strip from below, as high as the share of waiting.
   * @param {Mark[]} waits
   * @param {number} top
   * @param {(string | CanvasPattern)[]} styles
   */
  paintWaits(waits, top, styles) {
    this.forEachRun([this.coverage(waits)], (left, width, [share]) => {
      const height = Math.min(share, 1) * this.size.strip;
      for (const style of styles)
        fillBox(this.pen, style, left, top + this.size.strip - height, width, height);
    });
  }

  /**
   * A line under the lane, joined to the lane that the path comes from.
   * @param {Lane} lane
   * @param {Lane[]} lanes
   */
  paintCriticalPath(lane, lanes) {
    const { pen, zoom, size } = this;
    const thickness = size.path;
    const level = (/** @type {Lane} */ { top }) => top + size.strip + 1.5 * size.padding;
    const segments = lane.content.criticalPath;
    this.forEachRun([this.coverage(segments)], (left, width, [share]) => {
      pen.globalAlpha = Math.min(1, 0.2 + share);
      fillBox(pen, "text", left, level(lane), width, thickness);
    });
    pen.globalAlpha = 0.6;
    for (const segment of within(segments, zoom)) {
      const [left, right] = this.pixels(segment);
      if (segment.other < 0 || segment.share < 1 || segment.start < zoom.start || right - left < 8) continue;
      const [upper, lower] = [level(lane), level(lanes[segment.other])].sort((a, b) => a - b);
      fillBox(pen, "text", Math.floor(left), upper, 1, lower - upper + thickness);
    }
    pen.globalAlpha = 1;
  }

  /**
   * The strip shows innermost calls alone, and a match may be a caller.
   * @param {Lane} lane
   * @param {number} bottom
   */
  underlineMatches(lane, bottom) {
    const calls = lane.content.rows.flatMap((row) => within(row, this.zoom));
    const [sums] = this.newColumns(1);
    for (const call of calls) if (this.matches?.[call.region]) this.cover(sums, ...this.pixels(call), 1);
    this.forEachRun([sums], (left, width) => fillBox(this.pen, "accent", left, bottom - 3, width, 3));
  }

  /**
   * @param {Stretch} stretch
   * @returns {Pair<number>}
   */
  pixels({ start, end }) {
    const { zoom } = this;
    return [zoom.toPixel(Math.max(start, zoom.start)), zoom.toPixel(Math.min(end, zoom.end))];
  }

  /** @param {number} count */
  newColumns(count) {
    return Array.from({ length: count }, () => new Float32Array(this.zoom.width));
  }

  /** @param {Mark[]} marks */
  coverage(marks) {
    const [sums] = this.newColumns(1);
    for (const mark of within(marks, this.zoom)) this.cover(sums, ...this.pixels(mark), mark.share);
    return sums;
  }

  /**
   * Adds `share` to the columns between two pixels, and a part of it to those at the ends.
   * @param {Float32Array} sums
   * @param {number} left
   * @param {number} right
   * @param {number} share
   */
  cover(sums, left, right, share) {
    const [from, to] = [left - this.zoom.left, Math.min(right - this.zoom.left, sums.length)];
    for (let x = Math.floor(from); share > 0 && x < to; x++) {
      sums[x] += share * (Math.min(x + 1, to) - Math.max(x, from));
    }
  }

  /**
   * Visits the runs of like columns that are not empty.
   * @param {Float32Array[]} sums
   * @param {(left: number, width: number, shares: number[]) => void} visit
   */
  forEachRun(sums, visit) {
    for (let first = 0, x = 1; x <= this.zoom.width; x++) {
      let isAlike = x < this.zoom.width;
      for (let at = 0; isAlike && at < sums.length; at++) isAlike = sums[at][x] === sums[at][first];
      if (isAlike) continue;
      const shares = sums.map((column) => column[first]);
      if (shares.some((share) => share > 0)) visit(this.zoom.left + first, x - first, shares);
      first = x;
    }
  }
}
