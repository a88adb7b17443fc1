// The view of a tensor dump: the chart, the table of its points, and what has no partner.

/** @import { Zoom } from "./zoom.js" */
import { fillLegend, make, matcher, part } from "./dom.js";
import { drawSheet } from "./sheet.js";
import { numberColumn, Table } from "./table.js";
import { STATUSES, TensorChart } from "./tensor-chart.js";
import { formatCount, formatMeasure } from "./units.js";

/**
 * @param {HTMLElement} parent
 * @param {TensorView} data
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
      varies("rank") &&
        numberColumn("Rank", (point) => point.rank, String, {
          ...ascending,
          holdsRank: (point, rank) => point.rank === rank,
        }),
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
 * @param {TensorView} data
 */
function explainTensors(section, { points, hasBase, count, stride, faultsLeftOut }) {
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
      `Of ${formatCount(count)} tensors, this page holds ${faultsLeftOut ? "the first" : "all"} that have a fault or no partner, and the worst of every ${stride}.`,
    faultsLeftOut > 0 &&
      `It lacks ${formatCount(faultsLeftOut)} later ones of those, so the filter may miss them: choose a part with --rank or --step.`,
  ];
  part(section, "span", "detail").textContent = sentences.filter(Boolean).join(" ");
}

/**
 * @param {TensorData} data
 * @returns {TensorView}
 */
function decodeTensors(data) {
  const points = data.points.map(([order, status, texts, rank, iteration, [maxError, cosine], value]) => {
    const [name, line, code, layout] = texts.map((at) => (at === null ? null : data.texts[at]));
    return { order, status, name: name ?? "", line, code, layout, rank, iteration, maxError, cosine, value };
  });
  return { ...data, points };
}

/**
 * @param {HTMLElement} section
 * @param {TensorData} encoded
 * @param {Focus[]} focuses
 * @returns {{ follow: Follow, zoom: Zoom }}
 */
export function drawTensors(section, encoded, focuses) {
  const data = decodeTensors(encoded);
  explainTensors(section, data);
  const unmatched = part(section, "div", "unmatched");
  unmatched.hidden = !data.unmatched;
  if (data.unmatched) drawSheet(unmatched, data.unmatched);
  const table = tensorTable(part(section, "div", "rows"), data);
  const [box, menu] = [part(section, "input"), part(section, "select")];
  /** @type {Record<string, TensorPoint[]>} By the menu's value. */
  const lists = {
    all: data.points,
    faults: data.points.filter(({ status }) => STATUSES[status].isFault),
    unpaired: data.points.filter(({ status }) => !STATUSES[status].glyph),
  };
  const filter = () => {
    const holds = matcher(box);
    table.show(lists[menu.value].filter((point) => holds(point.name) || holds(point.line ?? "")));
  };
  box.addEventListener("input", filter);
  menu.addEventListener("change", filter);
  for (const option of menu.options) option.disabled = !lists[option.value].length;
  menu.value = ["faults", "unpaired"].find((name) => lists[name].length) ?? "all";
  menu.hidden = menu.value === "all";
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
  return {
    zoom: chart.zoom,
    follow({ tensor }) {
      const point = data.points.find(({ order }) => order === tensor);
      if (!point) return chart.zoom.show(0, chart.zoom.extent);
      chart.centre(point, 80 * data.stride);
      markRow(point);
    },
  };
}
