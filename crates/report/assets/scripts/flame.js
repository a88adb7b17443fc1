// The flame graph. Its frames are buttons, and only those wide enough to see exist.

import { keepDrawn } from "./canvas.js";
import { fillLegend, fillMenu, make, matcher, part } from "./dom.js";
import { kindLegend, regionBackground } from "./theme.js";
import { hideTooltipOnLeaving, showTooltip } from "./tooltip.js";
import { formatPercent, formatTime } from "./units.js";
import { onKeys } from "./zoom.js";

/**
 * @typedef {object} Frame
 * @property {number} region Below 0 for the root.
 * @property {number} depth
 * @property {number} start Where it begins, as a time.
 * @property {number} total
 * @property {number} own
 * @property {Frame | null} parent
 * @property {Frame[]} children
 */

const FRAME_HEIGHT = 21;
const NARROWEST_FRAME = 2;

/** @param {FlameData} data */
function growFrames({ total, paths }) {
  /** @type {Frame[]} The last frame of each depth. */
  const open = [{ region: -1, depth: 0, start: 0, total, own: 0, parent: null, children: [] }];
  for (const [depth, region, total, own] of paths) {
    const parent = open[depth];
    const elder = parent.children.at(-1);
    const start = elder ? elder.start + elder.total : parent.start;
    open[depth + 1] = { region, depth: depth + 1, start, total, own, parent, children: [] };
    parent.children.push(open[depth + 1]);
  }
  return open[0];
}

export class FlameGraph {
  /** @type {Map<Frame, HTMLButtonElement>} */
  buttons = new Map();

  /**
   * @param {HTMLElement} section
   * @param {FlameData[]} flames
   * @param {Region[]} regions
   */
  constructor(section, flames, regions) {
    this.section = section;
    this.flames = flames;
    this.regions = regions;
    this.box = part(section, "div", "frames");
    this.menu = part(section, "select");
    this.search = part(section, "input");
    const hasStreams = flames.some((flame) => flame.isOfStreams);
    const title = (/** @type {FlameData} */ { rank, isOfStreams }) =>
      (rank === null ? "All ranks" : `Rank ${rank}`) +
      (isOfStreams ? ", device" : hasStreams ? ", host" : "");
    fillMenu(this.menu, flames.map(title));
    this.root = growFrames(flames[0]);
    /** The frame that fills the width, and the one that the keys act on. */
    this.zoomed = this.root;
    this.current = this.root;

    this.menu.addEventListener("change", () => this.choose(this.menu.selectedIndex));
    this.search.addEventListener(
      "input",
      keepDrawn(this.box, () => this.draw()),
    );
    part(section, "button").addEventListener("click", () => this.zoomTo(this.root));
    hideTooltipOnLeaving(this.box);
    const sibling = (/** @type {number} */ shift) => {
      const siblings = this.current.parent?.children ?? [];
      return siblings[siblings.indexOf(this.current) + shift];
    };
    onKeys(this.box, {
      ArrowUp: () => this.moveTo(this.current.parent),
      ArrowDown: () => this.moveTo(this.current.children.find((child) => this.buttons.has(child))),
      ArrowLeft: () => this.moveTo(sibling(-1)),
      ArrowRight: () => this.moveTo(sibling(1)),
      Escape: () => this.zoomTo(this.root),
    });
    this.choose(0);
  }

  /** @param {Focus} focus */
  follow({ rank, region }) {
    const has = (/** @type {FlameData} */ flame) =>
      region === null || flame.paths.some((path) => path[1] === region);
    const own = this.flames.findIndex((flame) => flame.rank === rank && has(flame));
    this.search.value = region === null ? "" : this.regions[region].name;
    this.choose(own < 0 ? Math.max(0, this.flames.findIndex(has)) : own);
  }

  /** @param {number} at */
  choose(at) {
    const flame = this.flames[at];
    this.menu.selectedIndex = at;
    this.root = growFrames(flame);
    fillLegend(this.section, kindLegend(new Set(flame.paths.map(([, region]) => this.regions[region].kind))));
    part(this.section, "span", "detail").textContent = flame.isSampled
      ? "This run has too many call paths to count each, so widths are estimated from samples."
      : "";
    this.zoomTo(this.root);
  }

  /** @param {Frame} frame */
  zoomTo(frame) {
    this.zoomed = frame;
    this.current = frame;
    this.draw();
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (frame) this.buttons.get(frame)?.focus();
  }

  draw() {
    const { zoomed, box } = this;
    const hadFocus = box.contains(document.activeElement);
    const holds = matcher(this.search);
    const isMatch = (/** @type {Frame} */ { region }) => region >= 0 && holds(this.regions[region].name);
    const isSearching = this.search.value.trim() !== "";
    const pixelsPerTime = box.clientWidth / zoomed.total;

    this.buttons.clear();
    for (let caller = zoomed.parent; caller; caller = caller.parent)
      this.addButton(caller, "caller", 0, box.clientWidth);
    const addBranch = (/** @type {Frame} */ frame) => {
      const width = frame.total * pixelsPerTime;
      if (width < NARROWEST_FRAME) return;
      const className = isSearching && !isMatch(frame) ? "unmatched" : "";
      this.addButton(frame, className, (frame.start - zoomed.start) * pixelsPerTime, width);
      frame.children.forEach(addBranch);
    };
    addBranch(zoomed);
    const depth = [...this.buttons.keys()].reduce((most, frame) => Math.max(most, frame.depth), 0);
    box.style.height = `${(depth + 1) * FRAME_HEIGHT}px`;
    box.replaceChildren(...this.buttons.values());
    const entry = this.buttons.get(this.current) ?? this.buttons.get(zoomed);
    if (entry) entry.tabIndex = 0;
    if (hadFocus) entry?.focus({ preventScroll: true });

    /** @type {(frame: Frame) => number} */
    const matched = (frame) =>
      isMatch(frame) ? frame.total : frame.children.reduce((sum, it) => sum + matched(it), 0);
    part(this.section, "output").value = isSearching
      ? `${formatPercent(matched(this.root) / this.root.total)} matches`
      : "";
  }

  /**
   * @param {Frame} frame
   * @param {string} className
   * @param {number} left
   * @param {number} width
   */
  addButton(frame, className, left, width) {
    const region = this.regions[frame.region];
    const name = region?.name ?? this.menu.selectedOptions[0].text;
    const share = `${formatTime(frame.total)}, ${formatPercent(frame.total / this.root.total)}`;
    const text = width > 260 ? `${name}  (${share})` : width > 24 ? name : "";
    const button = make("button", { type: "button", className, tabIndex: -1, ariaLabel: name }, text);
    const fill = region ? regionBackground(region.kind, frame.region) : "var(--annotation)";
    const background = className === "unmatched" ? `color-mix(in srgb, ${fill} 22%, var(--card))` : fill;
    Object.assign(button.style, {
      left: `${left}px`,
      top: `${frame.depth * FRAME_HEIGHT}px`,
      width: `${width}px`,
      background,
    });
    const describe = (/** @type {number} */ x) => {
      const unlisted = frame.children.reduce((rest, child) => rest - child.total, frame.total - frame.own);
      const small = unlisted > 0 && `${formatTime(unlisted)} in call paths too small to keep`;
      showTooltip(button, x, 10, [
        name,
        share,
        region && `${formatTime(frame.own)} in itself`,
        small,
        region?.source,
      ]);
    };
    button.onclick = () => {
      this.zoomTo(frame);
      // A finger cannot hover.
      this.buttons.get(frame)?.dispatchEvent(new Event("describe"));
    };
    button.addEventListener("describe", () => describe(0));
    button.onpointermove = (event) => describe(event.offsetX);
    button.onfocus = () => {
      for (const other of this.box.querySelectorAll("[tabindex='0']")) other.setAttribute("tabindex", "-1");
      button.tabIndex = 0;
      this.current = frame;
      if (button.matches(":focus-visible")) describe(0);
    };
    this.buttons.set(frame, button);
  }
}
