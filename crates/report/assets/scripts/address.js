// What a reader has chosen, kept in the address so that a reload or a shared link shows the same.

/** @typedef {Partial<Record<"view" | "finding" | "zoom" | "theme", string>>} Address */

/** Browsers limit how often a page may rewrite its address. */
const WRITE_DELAY_MS = 200;

/** @type {Address} */
let chosen = {};
let writeTimer = 0;

/** @returns {Address} */
export function readAddress() {
  clearTimeout(writeTimer);
  const text = location.hash.slice(1);
  chosen = text.includes("=") ? Object.fromEntries(new URLSearchParams(text)) : { view: text };
  return chosen;
}

/** @param {"pushState" | "replaceState"} how */
function writeAddress(how) {
  clearTimeout(writeTimer);
  const fields = new URLSearchParams(Object.entries(chosen).filter(([, value]) => value));
  // A frame in a notebook has no address of its own.
  if (location.protocol !== "about:") history[how](null, "", `#${fields}`);
}

/** @param {Address} changes */
export function noteInAddress(changes) {
  Object.assign(chosen, changes);
  clearTimeout(writeTimer);
  writeTimer = setTimeout(() => writeAddress("replaceState"), WRITE_DELAY_MS);
}

/**
 * Makes a new entry in the history, so that Back returns to what is shown now.
 * @param {Address} changes
 */
export function goToAddress(changes) {
  writeAddress("replaceState");
  Object.assign(chosen, changes);
  writeAddress("pushState");
}
