// The time axis of every chart. It is a plain line of milliseconds since 1970, and only its labels know of time zones.
// Plotly's own date axis has no zones: it would fold the hour that comes twice in autumn, and leave a hole in spring.

import { DAY, HOUR, MINUTE, offsetMs, wallClock } from "./format.js";
import { instantsAt } from "./wall-clock.js";

const STEPS_MS = [
  ...[1, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14].map((days) => days * DAY),
];
const STEPS_MONTHS = [1, 2, 3, 4, 6, 12, 24, 60, 120];
const MONTH = 30.5 * DAY;
const STRIDES_MS = [15 * MINUTE, 5 * MINUTE, MINUTE, 1000]; // each divides every zone's offset from UTC

const dayAndMonth = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });
const monthAndYear = new Intl.DateTimeFormat("en-GB", { month: "short", year: "numeric", timeZone: "UTC" });

/** Plotly's `xaxis`, with at most about `most` labels. They fall on round times of the shown zone. */
export function timeAxis(start_ms, end_ms, most) {
  const leastStep = (end_ms - start_ms) / most;
  const step = STEPS_MS.find((each) => each >= leastStep);
  const ticks = !step ? monthTicks(start_ms, end_ms, leastStep) : step >= DAY ? dayTicks(start_ms, end_ms, step) : clockTicks(start_ms, end_ms, step);
  const shown = ticks.filter(([ms]) => ms >= start_ms && ms <= end_ms);
  return { type: "linear", range: [start_ms, end_ms], tickvals: shown.map(([ms]) => ms), ticktext: shown.map(([, text]) => text) };
}

/** Ticks, each as [ms, label], less than a day apart. */
function clockTicks(start_ms, end_ms, step) {
  const stride = STRIDES_MS.find((each) => step % each === 0);
  const ticks = [];
  for (let ms = Math.ceil(start_ms / stride) * stride; ms <= end_ms; ms += stride) {
    if ((ms + offsetMs(ms)) % step === 0) ticks.push([ms, label(ms, step)]);
  }
  return ticks;
}

function dayTicks(start_ms, end_ms, step) {
  const ticks = [];
  for (let midnight = Math.floor(start_ms / step) * step; midnight <= end_ms + DAY; midnight += step) {
    ticks.push([instantsAt(midnight)[0], dayAndMonth.format(midnight)]);
  }
  return ticks;
}

function monthTicks(start_ms, end_ms, leastStep) {
  const months = STEPS_MONTHS.find((each) => each * MONTH >= leastStep) ?? STEPS_MONTHS.at(-1);
  const ticks = [];
  for (let month = 0; Date.UTC(1970, month) <= end_ms + DAY; month += months) {
    const first = Date.UTC(1970, month);
    if (first >= start_ms - DAY) ticks.push([instantsAt(first)[0], months < 12 ? monthAndYear.format(first) : `${1970 + month / 12}`]);
  }
  return ticks;
}

/** A tick's label: the time of day, or the date at midnight. */
function label(ms, step) {
  const [, clock] = wallClock(ms);
  if (clock === "00:00:00") return dayAndMonth.format(ms + offsetMs(ms));
  return step < MINUTE ? clock : clock.slice(0, 5);
}
