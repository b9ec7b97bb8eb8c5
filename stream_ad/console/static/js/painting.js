// Gets charts onto the screen: loads Plotly, draws one chart a frame, and shows a chart that fails as a failure.

import { h } from "./dom.js";
import "./dragging.js";
import { changed } from "./state.js";

const RELOAD_MS = 5000;

let loading = "not yet"; // or "busy", or "failed"
const drawn = new Set();
const waiting = new Set();

/** An element that is kept drawn. `figure(element)` gives Plotly's traces and layout, anew when `source` or `look` changes. */
export function canvas(selector, attributes, { source, look, figure, onDrag }) {
  function paint(element) {
    element.onDrag = onDrag;
    element.toggleAttribute("data-draggable", Boolean(onDrag));
    if (!window.Plotly) return awaitPlotly(element);
    const seen = `${element.clientWidth} ${look}`;
    const { top, bottom } = element.getBoundingClientRect();
    const offScreen = element.source && (bottom < 0 || top > innerHeight);
    if (offScreen || (element.source === source && element.seen === seen)) return false;
    Object.assign(element, { source, seen });
    draw(element, figure);
    return true;
  }
  return h(selector, { ...attributes, paint });
}

/** Brings charts up to date one at a time, so that drawing them never holds up an alarm or a click for long. */
export function paintCharts(parent) {
  if (!waiting.size) requestAnimationFrame(paintNext);
  for (const element of parent.querySelectorAll(".chart")) waiting.add(element);
}

function paintNext() {
  for (const element of waiting) {
    waiting.delete(element);
    if (element.isConnected && element.paint(element)) break;
  }
  if (waiting.size) requestAnimationFrame(paintNext);
}

async function draw(element, figure) {
  try {
    for (const old of drawn) if (!old.isConnected && drawn.delete(old)) Plotly.purge(old);
    drawn.add(element);
    element.querySelector(".failed")?.remove();
    await Plotly.react(element, ...figure(element), { displayModeBar: false });
  } catch (error) {
    console.error(error);
    showFailure(element, error.message);
    Plotly.purge(element);
  }
}

/** Replaces a chart with why it failed, since an old picture would pass for a current one. */
const showFailure = (element, why) => element.replaceChildren(h("p.failed", { role: "alert" }, `This chart could not be drawn: ${why}`));

function awaitPlotly(element) {
  if (loading === "failed") showFailure(element, "the chart library did not load. Trying again.");
  loadPlotly();
  return false;
}

export function loadPlotly() {
  if (loading !== "not yet") return;
  loading = "busy";
  const script = h("script", { src: "static/plotly/plotly.min.js" });
  script.onload = changed;
  script.onerror = () => {
    script.remove();
    loading = "failed";
    setTimeout(() => (loading = "not yet"), RELOAD_MS);
    changed();
  };
  document.head.append(script);
}
