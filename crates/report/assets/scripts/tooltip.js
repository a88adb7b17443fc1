// The one tooltip of the page. It is a live region, so that what the keys point at is read out.

import { make } from "./dom.js";

const TOOLTIP = /** @type {HTMLElement} */ (document.getElementById("tooltip"));

/** @type {[element: Element, x: number, y: number]} */
let tooltipAnchor = [TOOLTIP, 0, 0];

function placeTooltip() {
  const [element, x, y] = tooltipAnchor;
  const { left, top } = element.getBoundingClientRect();
  const { offsetWidth: width, offsetHeight: height } = TOOLTIP;
  const below = top + y + 16;
  TOOLTIP.style.left = `${Math.max(8, Math.min(left + x + 12, document.body.clientWidth - width - 8))}px`;
  TOOLTIP.style.top = `${Math.max(0, below + height < innerHeight ? below : Math.min(below - 28, innerHeight) - height)}px`;
}

/**
 * Shows lines beside a point of `element`, or hides the tooltip if there are none.
 * @param {Element} element
 * @param {number} x
 * @param {number} y
 * @param {(string | null | undefined | false)[]} lines The first is the title. Empty ones are left out.
 */
export function showTooltip(element, x, y, lines) {
  TOOLTIP.replaceChildren(...lines.flatMap((line) => (line ? [make("div", {}, line)] : [])));
  TOOLTIP.hidden = !TOOLTIP.firstChild;
  tooltipAnchor = [element, x, y];
  placeTooltip();
}

export function hideTooltip() {
  TOOLTIP.hidden = true;
}

/** @param {HTMLElement} element */
export function hideTooltipOnLeaving(element) {
  // A finger leaves as soon as it has tapped. Its tooltip stays until the next touch.
  element.addEventListener("pointerleave", ({ pointerType }) => pointerType === "touch" || hideTooltip());
  element.addEventListener("focusout", hideTooltip);
}

addEventListener("scroll", () => {
  const { top, bottom } = tooltipAnchor[0].getBoundingClientRect();
  if (bottom < 0 || top > innerHeight) hideTooltip();
  placeTooltip();
});
addEventListener("pointerdown", hideTooltip);
addEventListener("wheel", hideTooltip, { passive: true });
addEventListener("keydown", (event) => event.key === "Escape" && hideTooltip());
