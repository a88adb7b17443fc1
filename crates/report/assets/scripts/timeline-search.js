// Finds the calls of the regions whose name holds a text.

/** @import { Lane, Slice } from "./lanes.js" */
import { matcher, part } from "./dom.js";
import { counted, formatCount, formatTime } from "./units.js";

/**
 * The longest first.
 * @param {Lane[]} lanes
 * @param {(region: number) => boolean} isWanted
 */
export function findCalls(lanes, isWanted) {
  const having = lanes.filter(({ data }) => data.calls.some((call) => isWanted(call[3])));
  const found = having.flatMap((lane) =>
    lane.content.rows
      .flatMap((row) => row.filter((call) => isWanted(call.region)))
      .map((call) => ({ lane, call })),
  );
  return found.sort(({ call: a }, { call: b }) => b.end - b.start - (a.end - a.start));
}

export class TimelineSearch {
  /** @type {boolean[] | null} For each region, while there is a text. */
  matches = null;
  /** @type {ReturnType<typeof findCalls>} */
  found = [];
  at = -1;

  /**
   * @param {HTMLElement} section
   * @param {{ lanes: Lane[], regions: Region[] }} timeline
   * @param {() => void} onChange
   * @param {(lane: Lane, call: Slice) => void} onVisit
   */
  constructor(section, { lanes, regions }, onChange, onVisit) {
    const [box, output] = [part(section, "input"), part(section, "output")];
    this.box = box;
    const isSummarised = lanes.some((lane) => lane.data.strip);
    box.addEventListener("input", () => {
      const holds = matcher(box);
      const matches = box.value.trim() ? regions.map((region) => holds(region.name)) : null;
      const found = matches ? findCalls(lanes, (region) => matches[region]) : [];
      Object.assign(this, { matches, found, at: -1 });
      const tally = `${counted(found.length, "call")}${isSummarised ? " among those kept" : ""}`;
      output.value = matches ? `${tally}${found.length ? "; Enter goes to the longest" : ""}` : "";
      onChange();
    });
    box.addEventListener("keydown", ({ key, shiftKey }) => {
      const count = this.found.length;
      if (key !== "Enter" || !count) return;
      this.at = (shiftKey ? Math.max(this.at, 0) + count - 1 : this.at + 1) % count;
      const { lane, call } = this.found[this.at];
      const where = lane.data.rank === null ? lane.data.name : `rank ${lane.data.rank}`;
      const what = `${formatTime(call.end - call.start)} on ${where}, ${regions[call.region].name}`;
      output.value = `${formatCount(this.at + 1)} of ${formatCount(count)}: ${what}`;
      onVisit(lane, call);
    });
  }

  clear() {
    this.box.value = "";
    this.box.dispatchEvent(new Event("input"));
  }
}
