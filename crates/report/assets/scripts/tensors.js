// The view of a tensor dump: the chart, the table of its points, and what has no partner.

import { fillLegend, make, matcher, part } from "./dom.js";
import { numberColumn, Table } from "./table.js";
import { STATUSES, TensorChart } from "./tensor-chart.js";
import { formatCount, formatMeasure } from "./units.js";

/**
 * @param {HTMLElement} parent
 * @param {TensorData} data
 */
function tensorTable(parent, { points, hasBase }) {
  const varies = (/** @type {"rank" | "iteration"} */ key) =>
    points.some((point) => point[key] !== points[0][key]);
  const has = (/** @type {keyof TensorPoint} */ key) => points.some((point) => point[key] !== null);
  const statusCell = (/** @type {TensorPoint} */ { status }) =>
    make("span", { className: STATUSES[status].isFault ? "worse" : "" }, STATUSES[status].title);
  const lineCell = (/** @type {TensorPoint} */ { line, code }) =>
    make("span", { title: code ?? "" }, line ?? "");
  const severity = Object.keys(STATUSES);
  const ascending = { startsAscending: true };
  /** @type {Table<TensorPoint>} */
  const table = new Table(
    parent,
    [
      numberColumn("Order", (point) => point.order + 1, formatCount, ascending),
      varies("iteration") && numberColumn("Iteration", (point) => point.iteration, String, ascending),
      varies("rank") && numberColumn("Rank", (point) => point.rank, String, ascending),
      {
        title: "Tensor",
        key: (point) => point.name,
        cell: (point) => make("bdi", {}, point.name),
        style: "name",
      },
      has("line") && { title: "Line", key: (point) => point.line, cell: lineCell, style: "text" },
      { title: "Status", key: (point) => -severity.indexOf(point.status), cell: statusCell, style: "text" },
      numberColumn(hasBase ? "Error" : "Largest magnitude", (point) => point.value, formatMeasure),
      has("maxError") && numberColumn("Worst element", (point) => point.maxError, formatMeasure),
      has("cosine") &&
        numberColumn(
          "Cosine",
          (point) => point.cosine,
          (cosine) => cosine.toFixed(6),
          ascending,
        ),
      has("layout") && {
        title: "Type",
        key: (point) => point.layout,
        cell: (point) => point.layout ?? "",
        style: "text",
      },
    ],
    "Order",
  );
  return table;
}

/**
 * @param {HTMLElement} section
 * @param {TensorData} data
 */
function explainTensors(section, { points, hasBase, count, stride, unmatched }) {
  const present = new Set(points.map((point) => STATUSES[point.status]));
  const drawn = Object.values(STATUSES).filter((status) => status.glyph && present.has(status));
  fillLegend(
    section,
    drawn.map(({ glyph, ink, title }) => {
      const symbol = make("span", { className: "glyph" }, glyph);
      symbol.style.color = `var(--${ink})`;
      return [symbol, title];
    }),
  );
  const sentences = [
    hasBase
      ? "The error is the distance from the base tensor, relative to the greater norm. Differences that have no such size are in the top band."
      : "Each point is the largest magnitude in a tensor.",
    stride > 1 &&
      `Of ${formatCount(count)} tensors, the chart and the table hold the worst of every ${stride}.`,
  ];
  part(section, "span", "detail").textContent = sentences.filter(Boolean).join(" ");

  unmatched.forEach(({ count, names }, side) => {
    if (!count) return;
    const title = `Operators and tensors only in the ${side ? "new run" : "base"}: ${formatCount(count)}`;
    const items = count > names.length ? [...names, `and ${formatCount(count - names.length)} more`] : names;
    const list = make("ul", {}, ...items.map((name) => make("li", {}, name)));
    part(section, "div", "unmatched").append(
      make("details", { className: "problem" }, make("summary", {}, title), list),
    );
  });
}

/**
 * @param {HTMLElement} section
 * @param {TensorData} data
 * @param {Focus[]} focuses
 * @returns {Follow}
 */
export function drawTensors(section, data, focuses) {
  explainTensors(section, data);
  const table = tensorTable(part(section, "div", "rows"), data);
  const [box, menu] = [part(section, "input"), part(section, "select")];
  const isFault = (/** @type {TensorPoint} */ point) => STATUSES[point.status].isFault;
  const filter = () => {
    const holds = matcher(box);
    const listed = menu.value === "all" ? data.points : data.points.filter(isFault);
    table.show(listed.filter((point) => holds(point.name) || holds(point.line ?? "")));
  };
  box.addEventListener("input", filter);
  menu.addEventListener("change", filter);
  menu.hidden = !data.points.some(isFault);
  menu.value = menu.hidden ? "all" : "faults";
  filter();

  const markRow = (/** @type {TensorPoint} */ point) => {
    if (!table.rows.includes(point)) [box.value, menu.value] = ["", "all"];
    filter();
    table.mark((row) => row === point);
  };
  const chart = new TensorChart(
    section,
    data,
    focuses.filter((focus) => focus.tensor !== null),
    markRow,
  );
  return ({ tensor }) => {
    const point = data.points.find(({ order }) => order === tensor);
    if (!point) return;
    chart.centre(point, 80 * data.stride);
    markRow(point);
  };
}
