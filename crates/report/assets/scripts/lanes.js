// The lanes of the timeline, decoded when they are first needed.

import { KINDS } from "./theme.js";

/** @typedef {{ start: number, end: number }} Stretch */
/** @typedef {Stretch & { region: number, shares?: number[] }} Slice A call, or with shares many short ones. */
/** @typedef {Stretch & { share: number, other: number, came: number | null }} Mark Joined marks have no `came`. */

/** As in `strip.rs`. */
const SHARE_BASE = 64;

export class Lane {
  /** Its place among the lanes, in pixels. */
  top = 0;
  height = 0;
  showsStacks = false;
  /** @type {ReturnType<typeof decodeLane> | undefined} */
  #content;

  /** @param {LaneData} data */
  constructor(data) {
    this.data = data;
    this.title = data.rank === null ? data.name : `Rank ${data.rank}, ${data.name}`;
  }

  get content() {
    this.#content ??= decodeLane(this.data);
    return this.#content;
  }
}

/** @param {LaneData} data */
function decodeLane(data) {
  /** @type {Slice[][]} The calls at each depth. */
  const rows = [];
  let start = 0;
  const calls = data.calls.map(([gap, length, depth, region]) => {
    start += gap;
    const call = { start, end: start + length, region, depth };
    while (rows.length <= depth) rows.push([]);
    rows[depth].push(call);
    return call;
  });
  const [rankWaits, localWaits, criticalPath] = data.marks.map(decodeMarks);
  const strip = data.strip ? decodeStrip(data.strip) : innermostSlices(calls);
  return { rows, strip, rankWaits, localWaits, criticalPath };
}

/**
 * @param {MarkData[]} marks
 * @returns {Mark[]}
 */
function decodeMarks(marks) {
  let end = 0;
  return marks.map(([gap, length, percent, other, lead]) => {
    end += gap + length;
    return { start: end - length, end, share: percent / 100, other, came: lead < 0 ? null : end - lead };
  });
}

/**
 * @param {NonNullable<LaneData["strip"]>} strip
 * @returns {Slice[]}
 */
function decodeStrip({ start, pieces }) {
  let end = start;
  const slices = pieces.map(([length, region, packed]) => {
    end += length;
    return { start: end - length, end, region, shares: packed ? unpackShares(packed) : undefined };
  });
  return slices.filter((slice) => slice.region >= 0);
}

/** @param {number} packed */
export function unpackShares(packed) {
  const parts = KINDS.map((_, kind) => Math.floor(packed / SHARE_BASE ** kind) % SHARE_BASE);
  // Each part was rounded up.
  const whole = Math.max(
    SHARE_BASE - 1,
    parts.reduce((sum, part) => sum + part),
  );
  return parts.map((part) => part / whole);
}

/**
 * What is innermost at each moment.
 * @param {(Slice & { depth: number })[]} calls By start, callers first.
 */
function innermostSlices(calls) {
  /** @type {Slice[]} */
  const slices = [];
  /** @type {Slice[]} */
  const open = [];
  let time = 0;
  const advance = (/** @type {number} */ end) => {
    if (open.length && end > time) slices.push({ start: time, end, region: open[open.length - 1].region });
    time = Math.max(time, end);
  };
  const closeDownTo = (/** @type {number} */ depth) => {
    for (; open.length > depth; open.pop()) advance(open[open.length - 1].end);
  };
  for (const call of calls.filter(({ start, end }) => start < end)) {
    closeDownTo(call.depth);
    advance(call.start);
    open.push(call);
  }
  closeDownTo(0);
  return slices;
}

/**
 * The stretches that reach into a range.
 * @template {Stretch} Item
 * @param {Item[]} stretches In order, and not overlapping.
 * @param {Stretch} range
 */
export function within(stretches, { start, end }) {
  const firstWhere = (/** @type {(item: Item) => boolean} */ holds) => {
    let [low, high] = [0, stretches.length];
    while (low < high) {
      const middle = (low + high) >> 1;
      if (holds(stretches[middle])) high = middle;
      else low = middle + 1;
    }
    return low;
  };
  return stretches.slice(
    firstWhere((item) => item.end >= start),
    firstWhere((item) => item.start > end),
  );
}
