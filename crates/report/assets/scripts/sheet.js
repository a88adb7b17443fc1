// A table whose cells the library has worded.

/** @import { Column } from "./table.js" */
import { bar, make, matcher } from "./dom.js";
import { Table } from "./table.js";
import { counted } from "./units.js";

/** A longer table gets a filter. */
const UNFILTERED_ROWS = 16;

/**
 * @param {SheetData} sheet
 * @param {number} at
 * @returns {Column<SheetLine>[]}
 */
function sheetColumns({ columns, rows }, at) {
  const [title, style] = columns[at];
  const text = (/** @type {SheetLine} */ row) => row.entries[at][0];
  const number = (/** @type {SheetLine} */ row) => row.entries[at][1];
  const className = title === "Source line" ? "position" : "";
  if (style === "name")
    return [{ title, style, key: text, cell: (row) => make("bdi", { className }, text(row)) }];
  if (style === "text") return [{ title, style, key: text, cell: text }];
  const column = { title, key: number, cell: text, startsAscending: style === "id" };
  if (title === "Rank") return [{ ...column, holdsRank: (row, rank) => number(row) === rank }];
  if (style === "share")
    return [column, { title: "", style: "graphic", cell: (row) => bar([[number(row) ?? 0, "var(--work)"]]) }];
  if (style !== "change") return [column];

  const size = (/** @type {SheetLine} */ row) => Math.abs(number(row) ?? 0);
  const largest = Math.max(1, ...rows.map(size));
  const verdict = (/** @type {SheetLine} */ row) =>
    row.isNotable ? ((number(row) ?? 0) > 0 ? "worse" : "better") : "";
  const diverging = (/** @type {SheetLine} */ row) => {
    const half = (number(row) ?? 0) / largest / 2;
    const ink = { worse: "waiting", better: "memory", "": "annotation" }[verdict(row)];
    const element = bar([
      [0.5 + Math.min(half, 0), "none"],
      [Math.abs(half), `var(--${ink})`],
    ]);
    element.classList.add("diverging");
    return element;
  };
  return [
    { title, key: size, cell: (row) => make("span", { className: verdict(row) }, text(row)) },
    { title: "", style: "graphic", cell: diverging },
  ];
}

/**
 * @param {HTMLElement} parent
 * @param {SheetData} sheet
 */
export function drawSheet(parent, sheet) {
  const { columns, rows, leftOut } = sheet;
  const holder = parent.appendChild(make("div", { className: "sheet" }));
  const box = make("input", {
    type: "search",
    placeholder: "Filter",
    ariaLabel: `Filter by ${columns[0][0]}`,
  });
  if (rows.length > UNFILTERED_ROWS && columns[0][1] === "name") holder.append(box);
  const table = new Table(
    holder,
    columns.flatMap((_, at) => sheetColumns(sheet, at)),
    null,
  );
  box.addEventListener("input", () => {
    const holds = matcher(box);
    table.show(rows.filter((row) => row.entries.some(([text]) => holds(text))));
  });
  table.show(rows);
  if (leftOut)
    holder.append(
      make("p", { className: "note" }, `This page leaves out ${counted(leftOut, "smaller row")}.`),
    );
}
