// Shows the page that the address names, and keeps its data fresh.
//
// A page has a `title(query)`, `sources(query, data)` and `view(query, data, errors)`. A source is {url, everyMs}.
// It is fetched again at that interval and whenever an alarm changes, but never sooner than its `restMs`.
// A page that `hasCharts` gets the chart library while its data is still on the way.

import { request } from "./api.js";
import { currentCasesSource } from "./case-tags.js";
import { patch } from "./dom.js";
import { follow } from "./live.js";
import * as alarms from "./pages/alarms.js";
import * as api from "./pages/api.js";
import * as asset from "./pages/asset.js";
import * as cases from "./pages/cases.js";
import * as degradation from "./pages/degradation.js";
import * as diagnosis from "./pages/diagnosis.js";
import * as health from "./pages/health.js";
import * as history from "./pages/history.js";
import * as load from "./pages/load.js";
import * as model from "./pages/model.js";
import * as overview from "./pages/overview.js";
import * as report from "./pages/report.js";
import * as shift from "./pages/shift.js";
import * as signIn from "./pages/sign-in.js";
import { loadPlotly, paintCharts } from "./painting.js";
import { differInPeriodOnly } from "./period.js";
import { guardPointer } from "./pointer.js";
import { drawShell } from "./shell.js";
import { route, state } from "./state.js";

const PAGES = new Map(Object.entries({ overview, alarms, cases, shift, history, asset, diagnosis, health, model, degradation, load, report, api }));
const RETRY_MS = 10_000; // after a failure, however rarely the source is fetched otherwise
const main = document.getElementById("page");

let shown = blank();
let nextFrame;
const onEveryPage = { ...blank(), data: state };

function blank() {
  return { page: route().page, data: {}, errors: {}, asked: {} };
}

function draw() {
  const { page: name, query } = route();
  if (name !== shown.page) return; // the address changes a moment before "hashchange" comes, and the data is another page's
  const page = state.signedOut ? signIn : (PAGES.get(name) ?? overview);
  drawShell(page.title(query));
  if (page.hasCharts) loadPlotly();
  if (!state.live && !state.signedOut) return;
  if (!state.lost) refresh(onEveryPage, "cases", currentCasesSource(query));
  if (!state.lost) for (const [name, source] of Object.entries(page.sources(query, shown.data))) if (source) refresh(shown, name, source);
  patch(main, page.view(query, shown.data, shown.errors));
  paintCharts(main);
  guardPointer();
}

async function refresh({ data, errors, asked }, name, { url, everyMs, restMs = 0 }) {
  const last = asked[name];
  if (last?.url === url) {
    const usualMs = last.version === state.live.version ? everyMs : restMs;
    const waitMs = errors[name] ? Math.min(usualMs, RETRY_MS) : usualMs;
    if (last.busy || performance.now() - last.atMs < waitMs) return;
  }
  const asking = (asked[name] = { url, version: state.live.version, atMs: performance.now(), busy: true });
  const [answer, error] = await request(url).then((answer) => [answer, null], (error) => [null, error]);
  asking.busy = false;
  if (asked[name] !== asking) return;
  data[name] = answer ?? (last?.url === url && error.status !== 404 ? data[name] : null);
  errors[name] = error?.message;
  drawAtNextFrame();
}

/** Answers come in bunches, and one drawing serves them all. A hidden tab has no frames, and is drawn at the next news. */
function drawAtNextFrame() {
  cancelAnimationFrame(nextFrame);
  nextFrame = requestAnimationFrame(draw);
}

addEventListener("changed", draw);
addEventListener("resize", draw);
addEventListener("scroll", () => paintCharts(main));
addEventListener("hashchange", ({ oldURL, newURL }) => {
  if (differInPeriodOnly(oldURL, newURL)) return draw();
  shown = blank();
  main.replaceChildren();
  main.focus();
  scrollTo(0, 0);
  draw();
});
addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, select, textarea")) return;
  event.preventDefault();
  main.querySelector(".search")?.focus();
});
follow();
