// Draws the views that have data, and leads each finding's links to them.

import { drawBreakdown } from "./breakdown.js";
import { drawComparison } from "./comparison.js";
import { FlameGraph } from "./flame.js";
import { drawProfile } from "./profile.js";
import { drawTensors } from "./tensors.js";
import { KINDS, watchTheme } from "./theme.js";
import { Timeline } from "./timeline.js";
import { HeatMap } from "./traffic.js";

/** @param {string} id */
function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * @param {TraceData} trace
 * @param {string} paths
 * @returns {Record<string, Follow | undefined>} By the id of the view.
 */
function drawTrace({ regions: profile, timeline, breakdown, flames, traffic }, paths) {
  /** @type {Region[]} */
  const unnamed = KINDS.map((_, kind) => ({ name: "(a small region)", kind, times: null, spread: null }));
  const regions = [...unnamed, ...profile.rows];
  /** @type {(view: { follow: Follow } | null) => Follow} */
  const follower = (view) => (focus) => view?.follow(focus);
  return {
    timeline: follower(timeline && new Timeline(byId("timeline"), timeline, regions, paths)),
    breakdown: breakdown ? drawBreakdown(byId("breakdown"), breakdown) : undefined,
    flame: follower(flames.length ? new FlameGraph(byId("flame"), flames, regions) : null),
    profile: byId("profile") ? drawProfile(byId("profile"), profile, regions) : undefined,
    traffic: follower(traffic && new HeatMap(byId("traffic"), traffic)),
  };
}

/** @param {PageData} data */
function drawPage({ focuses, trace, paths, comparison, tensors }) {
  watchTheme(byId("theme"));
  const views = trace ? drawTrace(trace, paths ?? "PATH") : {};
  if (comparison) drawComparison(byId("comparison"), comparison);
  if (tensors) views.tensors = drawTensors(byId("tensors"), tensors, focuses);

  // Every view turns to the finding, and the link itself scrolls to one of them.
  for (const link of document.querySelectorAll("a[data-finding]")) {
    link.addEventListener("click", () => {
      for (const follow of Object.values(views)) follow?.(focuses[Number(link.getAttribute("data-finding"))]);
    });
  }
  requestAnimationFrame(() => setTimeout(() => performance.mark("drawn")));
}

drawPage(JSON.parse(byId("data").textContent));
