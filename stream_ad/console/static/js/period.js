// Which stretch of time an asset's trends show, and the buttons that change it.

import { h } from "./dom.js";
import { DAY, HOUR, MINUTE } from "./format.js";
import { route, setQuery } from "./state.js";

const SPANS = [[5 * MINUTE, "5 min"], [15 * MINUTE, "15 min"], [HOUR, "1 h"], [8 * HOUR, "8 h"], [DAY, "24 h"], [7 * DAY, "7 days"], [30 * DAY, "30 days"]];

/** Whether an alarm is a lasting change that compares the asset with how it was commissioned. */
export const isAgainstReference = (alarm) => Boolean(alarm?.explanation.sensors[0]?.against_reference);

/**
 * {span_ms, end_ms, newest_ms}. `end_ms` is null while the trends follow the newest reading, and never lies beyond it.
 * Unless the operator chose it, the span is the shortest that holds `recent_ms`, and `alarm` with some calm before it.
 * Wear has no onset and took weeks to grow, so it gets the longest.
 */
export function shownPeriod(query, alarm, { newest_ms, recent_ms }) {
  const onset = alarm?.began_ms ?? alarm?.explanation.onset_ms ?? alarm?.raised_ms;
  const over = query.at ? (alarm?.cleared_ms ?? newest_ms) : newest_ms;
  const isWear = isAgainstReference(alarm) && !alarm.handed_over_from;
  const needed = isWear ? Infinity : Math.max(onset ? (over - onset) * (query.at ? 2 : 1.3) : 0, recent_ms);
  const span_ms = Number(query.span) || (SPANS.find(([span]) => span >= needed) ?? SPANS.at(-1))[0];
  const moment = Math.min(Number(query.at), over);
  const around = Math.round(Math.min(over + 0.25 * span_ms, moment + 0.6 * span_ms)); // NaN unless looking back
  const end_ms = query.end === "now" ? NaN : Number(query.end) || around;
  return { span_ms, end_ms: end_ms < newest_ms ? end_ms : null, newest_ms };
}

/** The buttons that change the period. All are always there, so that none moves from under the pointer between two clicks. */
export function periodButtons({ span_ms, end_ms, newest_ms }) {
  const { query } = route();
  const half = span_ms / 2;
  const earlier = Math.max((end_ms ?? newest_ms) - half, span_ms);
  const present = query.at ? "now" : null;
  const later = end_ms + 1.5 * half < newest_ms ? end_ms + half : present;
  const move = (label, title, end, disabled) => h("button", { key: title, title, "aria-label": title, disabled, onclick: () => setQuery({ end }) }, label);
  return [
    h("div.segments", null, SPANS.map(([span, label]) => h("button", { "aria-pressed": String(span === span_ms), onclick: () => setQuery({ span }) }, label))),
    h("div.segments", null, move("‹", "Earlier", earlier), move("›", "Later", later, end_ms === null), move("Reset", "Reset", null, !query.end)),
  ];
}
