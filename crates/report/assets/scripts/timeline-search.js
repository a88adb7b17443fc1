// Finds the calls of the regions whose name holds a text.

/** @import { Lane, Slice } from "./lanes.js" */
import { matcher, part } from "./dom.js";
import { counted, formatCount, formatTime } from "./units.js";

export class TimelineSearch {
  /** @type {boolean[] | null} For each region, while there is a text. */
  matches = null;
  /** @type {{ lane: Lane, call: Slice }[]} The longest first. */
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
    const isSummarised = lanes.some((lane) => lane.data.strip);
    box.addEventListener("input", () => {
      const holds = matcher(box);
      const matches = box.value.trim() ? regions.map((region) => holds(region.name)) : null;
      const inLane = (/** @type {Lane} */ lane) =>
        lane.content.rows
          .flatMap((row) => row.filter((call) => matches?.[call.region]))
          .map((call) => ({ lane, call }));
      const found = matches ? lanes.flatMap(inLane) : [];
      found.sort(({ call: a }, { call: b }) => b.end - b.start - (a.end - a.start));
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
      output.value = `${formatCount(this.at + 1)} of ${formatCount(count)}: ${formatTime(call.end - call.start)}`;
      onVisit(lane, call);
    });
  }
}
