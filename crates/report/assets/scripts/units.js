// Numbers as people read them, and as the commands print them.

/** @typedef {[size: number, name: string]} Unit */

/** @type {Unit[]} */
const TIME_UNITS = [
  [1, "ns"],
  [1e3, "µs"],
  [1e6, "ms"],
  [1e9, "s"],
  [3600e9, "h"],
];
const GROUPED = new Intl.NumberFormat("en-US");

/**
 * The largest unit that a time fills once it is rounded.
 * @param {number} ns
 */
function timeUnit(ns) {
  return TIME_UNITS.findLast(([size]) => Math.abs(ns) >= size * 0.99995) ?? TIME_UNITS[0];
}

/**
 * The same up to seconds, since round numbers of those make no round hours.
 * @param {number} ns
 */
export function axisUnit(ns) {
  return timeUnit(Math.min(Math.abs(ns), 1e9));
}

/** @param {number} value */
function fourDigits(value) {
  return value.toFixed([999.95, 99.995, 9.9995].filter((limit) => Math.abs(value) < limit).length);
}

/** @param {number} ns */
export function formatTime(ns) {
  const [size, name] = timeUnit(ns);
  return `${size === 1 ? Math.round(ns) : fourDigits(ns / size)} ${name}`;
}

/**
 * A time with the digits that tell it from one `resolution` later.
 * @param {number} ns
 * @param {number} resolution
 * @param {Unit} [unit]
 */
export function formatInstant(ns, resolution, [size, name] = axisUnit(Math.max(Math.abs(ns), resolution))) {
  const decimals = Math.max(0, Math.ceil(Math.log10(size / Math.max(resolution, 1)) - 1e-9));
  return `${(ns / size).toFixed(decimals)} ${name}`;
}

/**
 * @param {number} value
 * @param {number} step
 * @param {string[]} names
 */
function scaled(value, step, names) {
  const power = Math.max(
    0,
    names.findLastIndex((_, at) => value >= step ** at),
  );
  return `${power ? fourDigits(value / step ** power) : Math.round(value)} ${names[power]}`;
}

/** @param {number} bytes */
export function formatBytes(bytes) {
  return scaled(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB", "PiB"]);
}

/** @param {number} bytesPerSecond */
export function formatBandwidth(bytesPerSecond) {
  return scaled(bytesPerSecond, 1000, ["B/s", "kB/s", "MB/s", "GB/s", "TB/s"]);
}

/** @param {number} count */
export function formatCount(count) {
  return GROUPED.format(count);
}

/**
 * @param {number} count
 * @param {string} noun
 */
export function counted(count, noun) {
  return `${formatCount(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** @param {number} share */
export function formatPercent(share) {
  return `${(100 * share).toFixed(1)}%`;
}

/**
 * A measure of a tensor, which may be of any size.
 * @param {number} value
 */
export function formatMeasure(value) {
  const size = Math.abs(value);
  return size === 0 || (size >= 1e-3 && size < 1e4)
    ? String(Number(value.toPrecision(4)))
    : value.toExponential(2);
}

/**
 * `3`, or `4–7`.
 * @param {Pair<number>} range
 */
export function formatRange([first, last]) {
  return first === last ? `${first}` : `${first}–${last}`;
}

/**
 * The least of 1, 2 and 5 times a power of ten that is at least `least`, and at least 1.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(Math.max(least, 1)));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
