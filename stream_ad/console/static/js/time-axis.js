// The time axis of every chart. It is a plain line of milliseconds since 1970, and only its labels know of time zones.
// Plotly's own date axis has no zones: it would fold the hour that comes twice in autumn, and leave a hole in spring.

import { DAY, HOUR, MINUTE, offsetMs, wallClock } from "./format.js";

const STEPS_MS = [
  ...[1, 5, 15, 30].map((seconds) => seconds * 1000),
  ...[1, 2, 5, 10, 15, 30].map((minutes) => minutes * MINUTE),
  ...[1, 2, 3, 6, 12].map((hours) => hours * HOUR),
  ...[1, 2, 4, 7, 14, 28, 56, 112].map((days) => days * DAY),
];
const STRIDES_MS = [15 * MINUTE, 5 * MINUTE, MINUTE, 1000]; // each divides every zone's offset from UTC

const dayAndMonth = new Intl.DateTimeFormat("en-GB", { day: "numeric", month: "short", timeZone: "UTC" });

/** Plotly's `xaxis`, with at most about `most` labels. They fall on round times of the shown zone. */
export function timeAxis(start_ms, end_ms, most) {
  const step = STEPS_MS.find((each) => (end_ms - start_ms) / each <= most) ?? STEPS_MS.at(-1);
  const stride = STRIDES_MS.find((each) => step % each === 0);
  const tickvals = [];
  for (let ms = Math.ceil(start_ms / stride) * stride; ms <= end_ms; ms += stride) {
    if ((ms + offsetMs(ms)) % step === 0) tickvals.push(ms);
  }
  return { type: "linear", range: [start_ms, end_ms], tickvals, ticktext: tickvals.map((ms) => label(ms, step)) };
}

/** A tick's label: the time of day, or the date at midnight. */
function label(ms, step) {
  const [, clock] = wallClock(ms);
  if (clock === "00:00:00") return dayAndMonth.format(ms + offsetMs(ms));
  return step < MINUTE ? clock : clock.slice(0, 5);
}
