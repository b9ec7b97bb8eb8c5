// Choosing a period by dragging across a chart, with a mouse, a pen or a finger.
//
// A chart takes part if it has `onDrag(start_ms, end_ms)`. Plotly's own zoom is off: it would stretch the points that
// were fetched, where a shorter period has finer ones, and it would keep a finger from scrolling the page.

import { h } from "./dom.js";

const LEAST_DRAG_PX = 8; // anything shorter is a click or a tap

let drag = null; // {chart, plot, range, fromX, shade}

function begin({ target, button, isPrimary, clientX }) {
  const chart = target.closest?.(".chart");
  const plotArea = chart?.querySelector(".nsewdrag");
  cancel();
  if (!plotArea || !chart.onDrag || button !== 0 || !isPrimary) return;
  // The axis is remembered, since a live chart can move on before the drag ends.
  drag = { chart, plot: plotArea.getBoundingClientRect(), range: [...chart.layout.xaxis.range], fromX: clientX, shade: h("div.dragged") };
}

/** The left and right edges of what is dragged over, held within the plot. */
function edges({ plot, fromX }, toX) {
  const held = (x) => Math.min(Math.max(x, plot.left), plot.right);
  return [held(Math.min(fromX, toX)), held(Math.max(fromX, toX))];
}

function move({ clientX }) {
  if (!drag) return;
  const { chart, shade } = drag;
  const [left, right] = edges(drag, clientX);
  if (right - left < LEAST_DRAG_PX) return shade.remove();
  shade.style.left = `${left - chart.getBoundingClientRect().left}px`;
  shade.style.width = `${right - left}px`;
  if (!shade.isConnected) chart.append(shade);
}

function finish({ clientX }) {
  if (!drag) return;
  const { chart, plot, range } = drag;
  const [left, right] = edges(drag, clientX);
  const timeAt = (x) => Math.round(range[0] + ((range[1] - range[0]) * (x - plot.left)) / plot.width);
  cancel();
  if (right - left >= LEAST_DRAG_PX) chart.onDrag?.(timeAt(left), timeAt(right));
}

function cancel() {
  drag?.shade.remove();
  drag = null;
}

addEventListener("pointerdown", begin);
addEventListener("pointermove", move);
addEventListener("pointerup", finish);
addEventListener("pointercancel", cancel);
addEventListener("keydown", (event) => event.key === "Escape" && cancel());
