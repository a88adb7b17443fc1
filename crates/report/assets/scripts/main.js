// Draws the views that have data, and leads the links and the address to them.

/** @import { Address } from "./address.js" */
/** @import { Zoom } from "./zoom.js" */
import { goToAddress, noteInAddress, readAddress } from "./address.js";
import { drawBreakdown } from "./breakdown.js";
import { FlameGraph } from "./flame.js";
import { drawPanels } from "./panels.js";
import { drawProfile } from "./profile.js";
import { drawTensors } from "./tensors.js";
import { KINDS, setTheme, watchTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { hideTooltip } from "./tooltip.js";
import { drawTraffic } from "./traffic.js";

/** @typedef {{ follow: Follow, zoom?: Zoom }} Drawn */

/** @type {Focus} */
const NO_FOCUS = {
  rank: null,
  region: null,
  range: null,
  wait: null,
  step: null,
  link: null,
  tensor: null,
  label: null,
};

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {TraceData} trace
 * @param {ConvertData} convert
 * @returns {(Drawn | null)[]}
 */
function drawTrace({ regions: profile, timeline, breakdown, flames, traffic }, convert) {
  /** @type {Region[]} */
  const unnamed = KINDS.map((_, kind) => ({
    name: "(a small region)",
    kind,
    isOnDevice: false,
    times: null,
    spread: null,
  }));
  const regions = [...unnamed, ...profile.rows];
  return [
    timeline && new Timeline(byId("timeline"), timeline, regions, convert),
    breakdown && drawBreakdown(byId("breakdown"), breakdown),
    flames.length ? new FlameGraph(byId("flame"), flames, regions) : null,
    byId("profile") && drawProfile(byId("profile"), profile, regions),
    traffic && drawTraffic(byId("traffic"), traffic),
  ];
}

/**
 * @param {Drawn[]} views
 * @param {Focus[]} focuses
 */
function navigate(views, focuses) {
  const zoom = views.find((view) => view.zoom)?.zoom;
  /** @type {(finding: string | undefined) => void} Every view turns to the finding. */
  const follow = (finding) => {
    for (const view of views) view.follow(focuses[Number(finding)] ?? NO_FOCUS);
  };
  /** @type {(id: string | undefined) => void} */
  const reveal = (id) => {
    const section = id ? document.getElementById(id) : null;
    section?.scrollIntoView();
    section?.focus({ preventScroll: true });
  };
  const restore = (/** @type {Address} */ { view, finding, zoom: range, theme }) => {
    hideTooltip();
    setTheme(theme);
    follow(finding);
    const [start, end] = (range ?? "").split("-").map(Number);
    if (start < end) zoom?.show(start, end);
    reveal(view);
  };
  const first = { ...readAddress() };
  if (location.hash) restore(first);
  addEventListener("popstate", () => restore({ ...readAddress() }));
  zoom?.listeners.push(() => noteInAddress({ zoom: `${Math.floor(zoom.start)}-${Math.ceil(zoom.end)}` }));

  for (const link of document.querySelectorAll("a")) {
    link.addEventListener("click", (event) => {
      event.preventDefault();
      const [view, { finding }] = [link.hash.slice(1), link.dataset];
      goToAddress(finding ? { view, finding, zoom: "" } : { view });
      if (finding) follow(finding);
      reveal(view);
    });
  }
}

/** @param {PageData} data */
function drawPage({ focuses, trace, convert, panels, tensors }) {
  watchTheme(byId("theme"));
  const views = trace && convert ? drawTrace(trace, convert) : [];
  for (const [id, list] of Object.entries(panels)) drawPanels(byId(id), list);
  views.push(tensors && drawTensors(byId("tensors"), tensors, focuses));
  navigate(
    views.filter((view) => view !== null),
    focuses,
  );
  requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
}

drawPage(JSON.parse(byId("data").textContent));
