// The kinds of work, and the colours of `theme.css` for scripts that draw.

import { noteInAddress } from "./address.js";
import { make, swatch } from "./dom.js";

/** In the order of `kind_number` in `regions.rs`. */
export const KINDS = [
  { colour: "communication", title: "Communication" },
  { colour: "synchronisation", title: "Synchronisation" },
  { colour: "memory", title: "Copies" },
  { colour: "runtime", title: "Device runtime" },
  { colour: "work", title: "Compute" },
  { colour: "annotation", title: "Annotations and frames" },
];

/** A derived lane repeats the time of others, and is no work of any kind. */
export const DERIVED_KIND = 5;

export const WAITING_BACKGROUND = "var(--hatch), var(--waiting)";

const PREFERS_DARK = matchMedia("(prefers-color-scheme: dark)");
/** @type {Map<string, string>} */
const resolvedColours = new Map();

/** @param {number} kind */
export function kindBackground(kind) {
  return `var(--${KINDS[kind].colour})`;
}

/**
 * The entries of a legend.
 * @param {Set<number>} kinds
 * @returns {[Node, string][]}
 */
export function kindLegend(kinds) {
  const present = [4, 0, 1, 2, 3, 5].filter((kind) => kinds.has(kind));
  return present.map((kind) => [swatch(kindBackground(kind)), KINDS[kind].title]);
}

/**
 * One of three shades of a kind's colour, so that neighbouring regions stand apart.
 * @param {number} kind
 * @param {number} region
 */
export function regionBackground(kind, region) {
  return `color-mix(in srgb, ${kindBackground(kind)}, white ${14 * (region % 3)}%)`;
}

/**
 * A colour as a canvas takes it.
 * @param {string} value The name of a variable, or any colour of CSS.
 */
export function colour(value) {
  let resolved = resolvedColours.get(value);
  if (!resolved) {
    const probe = document.body.appendChild(make("span"));
    probe.style.color = value.includes("(") ? value : `var(--${value})`;
    resolved = getComputedStyle(probe).color;
    probe.remove();
    resolvedColours.set(value, resolved);
  }
  return resolved;
}

/** @param {string | undefined} theme With neither "light" nor "dark", it is the system's. */
export function setTheme(theme) {
  document.documentElement.dataset.theme = theme ?? "";
  resolvedColours.clear();
  dispatchEvent(new Event("theme"));
}

/**
 * Follows the system's theme until `button` chooses one. The window gets `theme` on a change.
 * @param {HTMLElement} button
 */
export function watchTheme(button) {
  const { dataset } = document.documentElement;
  PREFERS_DARK.addEventListener("change", () => setTheme(dataset.theme));
  button.addEventListener("click", () => {
    const isDark = dataset.theme ? dataset.theme === "dark" : PREFERS_DARK.matches;
    setTheme(isDark ? "light" : "dark");
    noteInAddress({ theme: dataset.theme });
  });
}
