// A table that sorts by any column, and shows more of its rows on demand.

import { make } from "./dom.js";
import { formatCount } from "./units.js";

const FIRST_ROWS = 16;

/**
 * @template Row
 * @typedef {object} Column
 * @property {string} title
 * @property {(row: Row) => number | string | null} [key] What it sorts by. Null comes last.
 * @property {(row: Row) => Node | string} cell
 * @property {"text" | "name" | "graphic"} [style] A number, if there is none.
 * @property {boolean} [startsAscending] For a column of numbers, as ranks.
 * @property {string} [hint]
 * @property {(row: Row, rank: number) => boolean} [holdsRank] With it, a long table offers to go to a rank.
 */

/**
 * A column of numbers that is empty where there is none.
 * @template Row
 * @param {string} title
 * @param {(row: Row) => number | null} key
 * @param {(value: number) => Node | string} format
 * @param {Partial<Column<Row>>} [rest]
 * @returns {Column<Row>}
 */
export function numberColumn(title, key, format, rest) {
  const cell = (/** @type {Row} */ row) => {
    const value = key(row);
    return value === null ? "" : format(value);
  };
  return { title, key, cell, ...rest };
}

/** @template Row */
export class Table {
  /** @type {Row[]} */
  rows = [];
  /** @type {(row: Row) => boolean} */
  isMarked = () => false;
  first = 0;
  limit = FIRST_ROWS;
  body = make("tbody");
  footer = make("div", { className: "more" });
  rankBox = make("input", { type: "number", min: "0", placeholder: "Go to rank", ariaLabel: "Go to rank" });
  rankAnswer = make("output");

  /**
   * @param {HTMLElement} parent
   * @param {(Column<Row> | false)[]} columns False for one that does not apply.
   * @param {string | null} sortedBy The title of a column, or null to keep the order of the rows.
   */
  constructor(parent, columns, sortedBy) {
    this.columns = columns.filter((column) => column !== false);
    this.sorted = this.columns.find((column) => column.title === sortedBy);
    this.isAscending = this.sorted ? startsAscending(this.sorted) : true;
    this.headings = this.columns.map((column) => {
      const button = make("button", { type: "button", onclick: () => this.sortBy(column) }, column.title);
      const properties = { scope: "col", className: column.style ?? "", title: column.hint ?? "" };
      return make("th", properties, column.key ? button : column.title);
    });
    const table = make("table", {}, make("thead", {}, make("tr", {}, ...this.headings)), this.body);
    const bottom = make("div", { className: "below" }, this.footer, this.rankBox, this.rankAnswer);
    parent.append(make("div", { className: "table" }, table), bottom);
    this.rankBox.addEventListener("input", () => this.goToRank());
  }

  goToRank() {
    const rank = this.rankBox.valueAsNumber;
    this.mark((row) => this.columns.some(({ holdsRank }) => holdsRank?.(row, rank)));
    const isAbsent = !Number.isNaN(rank) && !this.rows.some(this.isMarked);
    this.rankAnswer.value = isAbsent ? `Rank ${rank} is not in this table.` : "";
  }

  /** @param {Column<Row>} column */
  sortBy(column) {
    this.isAscending = column === this.sorted ? !this.isAscending : startsAscending(column);
    this.sorted = column;
    this.show(this.rows);
  }

  /** @param {Row[]} rows */
  show(rows) {
    const [key = () => null, sign] = [this.sorted?.key, this.isAscending ? 1 : -1];
    this.rows = rows.toSorted((left, right) => {
      const [a, b] = [key(left), key(right)];
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return a === b ? 0 : sign * (a < b ? -1 : 1);
    });
    this.first = 0;
    this.rankBox.hidden = rows.length <= FIRST_ROWS || !this.columns.some((column) => column.holdsRank);
    this.draw();
  }

  /**
   * Highlights rows, and skips ahead to the first of them if it is out of sight.
   * @param {(row: Row) => boolean} isMarked
   */
  mark(isMarked) {
    const at = this.rows.findIndex(isMarked);
    this.isMarked = isMarked;
    this.first = at < this.limit ? 0 : at - 3;
    this.draw();
  }

  draw() {
    this.headings.forEach((heading, at) => {
      const order = this.isAscending ? "ascending" : "descending";
      heading.ariaSort = this.columns[at] === this.sorted ? order : null;
    });
    const shown = this.rows.slice(this.first, this.first + this.limit);
    this.body.replaceChildren(...shown.map((row) => this.drawRow(row)));
    this.drawFooter(this.first + shown.length);
  }

  /** @param {Row} row */
  drawRow(row) {
    const cells = this.columns.map(({ style = "", cell }) => {
      const element = make("td", { className: style }, cell(row));
      if (style === "name") element.title = element.textContent;
      return element;
    });
    return make("tr", { className: this.isMarked(row) ? "marked" : "" }, ...cells);
  }

  /** @param {number} end */
  drawFooter(end) {
    const hadFocus = this.footer.contains(document.activeElement);
    /** @type {(title: string, first: number, limit: number) => HTMLElement} */
    const button = (title, first, limit) => {
      const onclick = () => Object.assign(this, { first, limit }).draw();
      return make("button", { type: "button", onclick }, title);
    };
    const [from, to, all] = [this.first + 1, end, this.rows.length].map(formatCount);
    const parts = [
      end < this.rows.length && button("Show more", this.first, Math.min(4 * this.limit, this.limit + 1000)),
      this.limit > FIRST_ROWS && button("Show fewer", this.first, FIRST_ROWS),
      this.first > 0 && button("Back to the top", 0, this.limit),
      end - this.first < this.rows.length && `Rows ${from} to ${to} of ${all}`,
      this.rows.length === 0 && "Nothing matches.",
    ];
    this.footer.replaceChildren(...parts.filter((item) => item !== false));
    if (hadFocus) this.footer.querySelector("button")?.focus({ preventScroll: true });
  }
}

/**
 * @template Row
 * @param {Column<Row>} column
 */
function startsAscending(column) {
  return column.startsAscending ?? (column.style === "text" || column.style === "name");
}
