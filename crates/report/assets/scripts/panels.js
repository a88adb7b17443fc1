// A view whose parts the library has chosen and worded.

import { fillMenu, make, part, words } from "./dom.js";
import { Plot } from "./plot.js";
import { drawSheet } from "./sheet.js";
import { drawWaitGraph } from "./wait-graph.js";

/**
 * @param {HTMLElement} parent
 * @param {BlockData} block
 */
function drawBlock(parent, { type, content }) {
  if (type === "heading") parent.append(make("h3", {}, content));
  else if (type === "text") parent.append(make("p", { className: "note" }, ...words(content)));
  else if (type === "command")
    parent.append(make("p", { className: "note" }, make("code", { className: "command" }, content)));
  else if (type === "sheet") drawSheet(parent, content);
  else if (type === "plot") new Plot(parent, content);
  else drawWaitGraph(parent, content);
}

/**
 * @param {HTMLElement} section
 * @param {PanelData[]} panels
 */
export function drawPanels(section, panels) {
  const [menu, body] = [part(section, "select"), part(section, "div", "panel")];
  fillMenu(
    menu,
    panels.map(({ title }) => title),
  );
  const show = () => {
    body.replaceChildren();
    for (const block of panels[menu.selectedIndex].blocks) drawBlock(body, block);
  };
  menu.addEventListener("change", show);
  show();
}
