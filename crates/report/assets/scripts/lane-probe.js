// What is at a point of a lane, and how to say it.

/** @import { Lane, Slice, Stretch } from "./lanes.js" */
import { within } from "./lanes.js";
import { KINDS } from "./theme.js";
import { formatInstant, formatTime } from "./units.js";

/**
 * The stretch at a time, or failing that the longest within `slack` of it.
 * @template {Stretch} Item
 * @param {Item[]} stretches
 * @param {number} time
 * @param {number} slack
 * @returns {Item | undefined}
 */
export function stretchAt(stretches, time, slack) {
  const near = within(stretches, { start: time - slack, end: time + slack });
  near.sort((a, b) => b.end - b.start - (a.end - a.start));
  return near.find(({ start, end }) => start <= time && time < end) ?? near[0];
}

/**
 * The call at a depth or, in the strip, the innermost call.
 * @param {Lane} lane
 * @param {number} depth Below 0 for the strip.
 * @param {number} time
 * @param {number} slack
 * @returns {Slice | undefined}
 */
export function sliceAt({ content: { rows, strip } }, depth, time, slack) {
  if (depth >= 0) return stretchAt(rows[depth] ?? [], time, slack);
  const slice = stretchAt(strip, time, slack);
  if (!slice || slice.shares) return slice;
  const calls = rows.map((row) => stretchAt(row, (slice.start + slice.end) / 2, 0));
  return calls.findLast((call) => call?.region === slice.region) ?? slice;
}

/**
 * The lines of a tooltip.
 * @param {{ lanes: Lane[], regions: Region[], origin: number }} timeline
 * @param {Lane} lane
 * @param {number} depth
 * @param {number} time
 * @param {number} slack
 */
export function describePoint({ lanes, regions, origin }, lane, depth, time, slack) {
  const { rankWaits, localWaits, criticalPath } = lane.content;
  const slice = sliceAt(lane, depth, time, slack);
  const span = (/** @type {Stretch} */ { start, end }) =>
    `${formatTime(end - start)}, from ${formatInstant(origin + start, (end - start) / 100)}`;
  const percent = (/** @type {number} */ share) => `${Math.max(1, Math.round(100 * share))}%`;

  const lines = [];
  if (slice?.shares) {
    const shares = slice.shares.flatMap((share, kind) =>
      share ? [`${KINDS[kind].title} ${percent(share)}`] : [],
    );
    lines.push("Short calls, summarised", span(slice), shares.join(", "));
    lines.push(`The longest stretch is in ${regions[slice.region].name}`);
  } else if (slice) {
    lines.push(regions[slice.region].name, span(slice), regions[slice.region].source);
  } else {
    lines.push(depth < 0 || !lane.data.strip ? "No call" : "No call that is long enough to keep");
  }
  const wait = stretchAt(rankWaits, time, 0) ?? stretchAt(localWaits, time, 0);
  if (wait) {
    const length = formatTime(wait.end - wait.start);
    const cause = wait.other < 0 ? "" : ` for ${lanes[wait.other].title}`;
    lines.push(
      wait.share < 1 ? `Waits ${percent(wait.share)} of ${length}${cause}` : `Waits ${length}${cause}`,
    );
  }
  const segment = stretchAt(criticalPath, time, 0);
  if (segment) lines.push(segment.share < 1 ? "Partly on the critical path" : "On the critical path");
  return [...lines, lane.title];
}
