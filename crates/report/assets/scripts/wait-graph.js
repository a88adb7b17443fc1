// The ranks of a stuck job in groups, each with its stack, and arrows to those that it waits for.

import { drawArrow, freshPen, keepDrawn } from "./canvas.js";
import { make, words } from "./dom.js";

/** The stacks of so many groups start out open. */
const OPEN_STACKS = 4;

/**
 * @param {RankNode} node
 * @param {number} at
 */
function rankCard({ ranks, isCulprit, text, stack }, at) {
  const title = make("b", {}, `${ranks[0].toUpperCase()}${ranks.slice(1)}${isCulprit ? ", at fault" : ""}`);
  const card = make("div", { className: isCulprit ? "node culprit" : "node" }, title, ": ", ...words(text));
  if (stack.length > 1) {
    const frames = make("ol", {}, ...stack.map((frame) => make("li", {}, frame)));
    card.append(
      make("details", { open: at < OPEN_STACKS }, make("summary", {}, "Stack, innermost first"), frames),
    );
  }
  return card;
}

/**
 * @param {HTMLElement} parent
 * @param {RankNode[]} nodes
 */
export function drawWaitGraph(parent, nodes) {
  const cards = nodes.map(rankCard);
  const [canvas, list] = [make("canvas", { ariaHidden: "true" }), make("div", {}, ...cards)];
  const hasArrows = nodes.some((node) => node.waitsFor.length);
  parent.append(hasArrows ? make("div", { className: "graph" }, canvas, list) : list);
  if (!hasArrows) return;
  parent.append(
    make("p", { className: "note" }, "An arrow leads from ranks that wait to those that they wait for."),
  );
  const redraw = keepDrawn(list, () => {
    const [pen, right] = [freshPen(canvas, list.offsetHeight), canvas.clientWidth];
    const top = (/** @type {number} */ at) => cards[at].offsetTop - list.offsetTop;
    nodes.forEach(({ waitsFor }, from) => {
      for (const to of waitsFor) {
        const bend = right * (0.35 - 0.65 * Math.min(Math.abs(from - to) / 4, 1));
        drawArrow(
          pen,
          nodes[to].isCulprit ? "bad" : "muted",
          [right, top(from) + 30],
          [right, top(to) + 12],
          bend,
        );
      }
    });
  });
  new ResizeObserver(redraw).observe(list);
}
