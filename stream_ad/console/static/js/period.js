// Which stretch of time a page's charts show, and the buttons that change it.
//
// The address holds it as `span` and `end`, in milliseconds. Without `end`, the charts follow the newest reading.
// A `period` is {span_ms, end_ms, newest_ms}, where `end_ms` is null while they do, and never lies beyond `newest_ms`.

import { h } from "./dom.js";
import { DAY, HOUR, MINUTE, dated, time } from "./format.js";
import { askForPeriod } from "./period-dialog.js";
import { route, stepTo } from "./state.js";
import { icon } from "./widgets.js";

const YEAR = 365 * DAY;
export const SPANS = [
  [5 * MINUTE, "5 min"], [15 * MINUTE, "15 min"], [HOUR, "1 h"], [8 * HOUR, "8 h"], [DAY, "24 h"],
  [7 * DAY, "7 days"], [30 * DAY, "30 days"], [90 * DAY, "90 days"], [YEAR, "1 year"], [3 * YEAR, "3 years"],
];
const SHORTEST_MS = 1000;
const LONGEST_YEARS = 20;
const LONGEST_MS = LONGEST_YEARS * 366 * DAY;
const LONGEST_SPAN_PARAMETER_MS = 366 * DAY; // the API takes a longer period by its start
const ZOOM = 3;
const FRESH_MS = 2900;
const STALEST_MS = 10 * MINUTE;
const REFRESHES_PER_SPAN = 600; // a chart has fewer points than this, so it could not show more

const heldSpan = (span_ms) => Math.round(Math.min(Math.max(span_ms, SHORTEST_MS), LONGEST_MS));

/** The period that the address names. Where it is silent, `span_ms` and `end_ms` hold. */
export function chosenPeriod(query, { newest_ms, span_ms, end_ms = newest_ms }) {
  const end = query.end === "now" ? newest_ms : Math.round(Math.max(Number(query.end), 0) || end_ms);
  return { span_ms: heldSpan(Number(query.span) || span_ms), end_ms: end < newest_ms ? end : null, newest_ms };
}

/** A period's two ends, as {start_ms, end_ms}. */
export function periodEnds({ span_ms, end_ms, newest_ms }) {
  const end = end_ms ?? newest_ms;
  return { start_ms: Math.max(end - span_ms, 0), end_ms: end };
}

/** A period as the parameters of `api/trends`. They stay the same while new readings come, for a day at least. */
export function periodParameters(period) {
  const { span_ms, end_ms } = period;
  if (span_ms <= LONGEST_SPAN_PARAMETER_MS) return { span_ms, end_ms };
  const { start_ms } = periodEnds(period);
  return { start_ms: end_ms === null ? start_ms - (start_ms % DAY) : start_ms, end_ms };
}

/** How often a source over a period is fetched again: the longer the period, the more rarely. */
export function refreshing({ span_ms }, shortestMs = FRESH_MS) {
  const everyMs = Math.min(Math.max(shortestMs, span_ms / REFRESHES_PER_SPAN), STALEST_MS);
  return { everyMs, restMs: everyMs };
}

/** What the address has for `end` while the charts follow the newest reading. A look back would else end by its alarm. */
const present = () => (route().query.at ? "now" : null);

/** Shows another period, as a step that Back undoes. One that reaches the newest reading goes on following it. */
export function showPeriod(start_ms, end_ms, newest_ms) {
  const end = Math.round(Math.min(end_ms, newest_ms));
  stepTo({ span: heldSpan(end - start_ms), end: end < newest_ms ? end : present() });
}

/** The `onDrag` of a chart's frame that narrows the page's period to what was dragged over. */
export const zoomOnDrag = ({ newest_ms }) => (start_ms, end_ms) => showPeriod(start_ms, end_ms, newest_ms);

function zoomOut(period) {
  const { start_ms, end_ms } = periodEnds(period);
  const span_ms = heldSpan(ZOOM * period.span_ms);
  const end = Math.min((start_ms + end_ms + span_ms) / 2, period.newest_ms);
  showPeriod(end - span_ms, end, period.newest_ms);
}

function askForDates(period) {
  const { newest_ms } = period;
  function onChoose(start_ms, end_ms) {
    if (start_ms >= newest_ms) return `The newest reading is from ${dated(newest_ms)}. The period must begin before it.`;
    if (Math.min(end_ms, newest_ms) - start_ms > LONGEST_MS) return `A period can be ${LONGEST_YEARS} years long at most.`;
    showPeriod(start_ms, end_ms, newest_ms);
  }
  askForPeriod({ title: "Show a period", submit: "Show", ...periodEnds(period), onChoose });
}

/** The buttons that change the period. All are always there, so that none moves from under the pointer between two clicks. */
export function periodButtons(period, spans = SPANS) {
  const { span_ms, end_ms, newest_ms } = period;
  const { query } = route();
  const half = Math.round(span_ms / 2);
  const earlier = Math.max((end_ms ?? newest_ms) - half, span_ms);
  const later = end_ms + 1.5 * half < newest_ms ? end_ms + half : present();
  const button = (label, title, onclick, disabled) => h("button", { key: title, title, "aria-label": title, disabled, onclick }, label);
  const spanButton = ([span, label]) => h("button", { "aria-pressed": String(span === span_ms), onclick: () => stepTo({ span }) }, label);
  return h(
    "div.period",
    { role: "group", "aria-label": "Shown time" },
    h("div.segments.spans", null, spans.map(spanButton)),
    h(
      "div.segments",
      null,
      button("‹", "Earlier", () => stepTo({ end: earlier })),
      button("›", "Later", () => stepTo({ end: later }), end_ms === null),
      button("Zoom out", "Zoom out", () => zoomOut(period), span_ms >= LONGEST_MS),
      button("Dates…", "Dates…", () => askForDates(period)),
      button("Reset", "Reset", () => stepTo({ span: null, end: null }), !query.end && !query.span),
    ),
  );
}

/** The line that says that charts no longer follow the newest reading, if that is so. */
export const pausedLine = ({ end_ms }) =>
  end_ms !== null && h("p.paused", null, icon("pause"), `These charts end at ${time(end_ms)}, and do not follow new readings.`);

/** Whether two addresses show the same page, if over different periods. */
export function differInPeriodOnly(oldUrl, newUrl) {
  function withoutPeriod(url) {
    const [page, query] = new URL(url).hash.split("?");
    const rest = [...new URLSearchParams(query)].filter(([name]) => name !== "span" && name !== "end");
    return JSON.stringify([page, rest.sort()]);
  }
  return withoutPeriod(oldUrl) === withoutPeriod(newUrl);
}
