// Times, numbers and the words for what the API names.

import { now, preference } from "./state.js";

export const MINUTE = 60_000;
export const HOUR = 60 * MINUTE;
export const DAY = 24 * HOUR;

export const STATES = {
  normal: "Normal",
  unacknowledged: "Unacknowledged",
  acknowledged: "Acknowledged",
  returned: "Returned, unacknowledged",
  shelved: "Shelved",
  suppressed: "Suppressed by a stop",
  out_of_service: "Out of service",
};
export const KINDS = {
  anomaly: "Anomaly",
  no_data: "No data",
  stuck_sensor: "Stuck sensor",
  drifted_baseline: "Lasting change",
  failed_learner: "Failed learner",
  limit: "Sensor limit",
  clock: "Wrong clock",
  changed_period: "Changed period",
  missing_sensor: "Missing sensor",
};
export const PRIORITIES = { high: "High", medium: "Medium", low: "Low" };
export const CONDITIONS = {
  alarm: "In alarm",
  no_data: "No data",
  not_scored: "Not scored",
  returned: "Recovered",
  exempt: "Exempt episode",
  shelved: "Shelved",
  out_of_service: "Out of service",
  unheard: "Awaits a reading",
  off: "Off",
  settling: "Settling",
  warming_up: "Warming up",
  normal: "Normal",
};
export const STATUSES = {
  no_values: "Every value is missing",
  unscored: "No learner could judge the reading",
  late: "Readings come late",
  duplicate: "Readings repeat a time",
  far_future: "Times are in the future",
  far_past: "Times are before 1970",
};

/** How far the shown zone, the browser's or UTC, is ahead of UTC at a time. */
export const offsetMs = (ms) => (preference("utc") ? 0 : -new Date(ms).getTimezoneOffset() * MINUTE);

const localZone = new Intl.DateTimeFormat(undefined, { timeZoneName: "short" });

export const zone = (ms) =>
  preference("utc") ? "UTC" : localZone.formatToParts(ms).find((part) => part.type === "timeZoneName").value;

/** Such as "14:05:09 CET", with the date unless that is today. */
export function time(ms) {
  const [date, clock] = wallClock(ms);
  return date === wallClock(now())[0] ? `${clock} ${zone(ms)}` : dated(ms);
}

/** A time with its date, even today's, for where another time stands beside it. */
export const dated = (ms) => `${wallClock(ms).join(" ")} ${zone(ms)}`;

/** The date and the time of day in the shown zone. */
export const wallClock = (ms) => new Date(ms + offsetMs(ms)).toISOString().slice(0, -5).split("T");

/** A text from the scorer, with its times moved from UTC to the shown zone. */
export const localised = (text) =>
  text.replace(/(?<= (?:since|from|to|until|at) )(\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d) UTC/g, (spelt, date, clock) => {
    const ms = Date.parse(`${date}T${clock}Z`);
    return Number.isNaN(ms) ? spelt : dated(ms);
  });

/** What an alarm says. One that the first release stored has only the time of day in it. */
export const sentence = ({ explanation: { message, onset_ms } }) =>
  localised(message).replace(/(?<= since )\d\d:\d\d:\d\d UTC$/, (spelt) => (onset_ms === null ? spelt : dated(onset_ms)));

export function duration(ms) {
  if (ms < MINUTE) return `${Math.max(0, Math.floor(ms / 1000))} s`;
  if (ms < 2 * HOUR) return `${Math.floor(ms / MINUTE)} min`;
  return ms < 2 * DAY ? `${Math.floor(ms / HOUR)} h` : `${count(Math.floor(ms / DAY))} days`;
}

const whole = new Intl.NumberFormat("en", { maximumFractionDigits: 0 });

export const count = (number) => whole.format(number);
export const plural = (number, noun) => `${count(number)} ${noun}${number === 1 ? "" : "s"}`;

const FEWEST_DIGITS = 4;
const MOST_DIGITS = 9; // to which an expected value is stored
const ROUNDING = 1e-7; // the learners' single precision; a smaller share of a reading is no difference

/** A reading and what was expected of it, with as many digits as show two of their difference. */
export function quantities(actual, expected) {
  const power = (number) => Math.floor(Math.log10(Math.abs(number)));
  const size = power(Math.max(Math.abs(actual), Math.abs(expected)) || 1);
  const differs = expected !== null && Math.abs(actual - expected) > ROUNDING * Math.abs(actual);
  const gap = differs ? actual - expected : 0;
  const extreme = size >= MOST_DIGITS || size < -4;
  const needed = Math.max(FEWEST_DIGITS, extreme ? 0 : size + 1, gap ? size - power(gap) + 2 : 0);
  const digits = Math.min(needed, MOST_DIGITS);
  const spell = (number) =>
    extreme ? number.toExponential(digits - 1) : number.toLocaleString("en", { maximumFractionDigits: digits - size - 1, signDisplay: "negative" });
  return [spell(actual), expected === null ? null : spell(expected)];
}

/** A figure and its unit, if it has one, which no line break parts. */
export const withUnit = (figure, unit) => (unit && unit !== "°" ? `${figure}\u00a0${unit}` : `${figure}${unit}`);

/** A number that a person chose, such as a limit, with the digits that they gave it. */
export const exact = (number) => number.toLocaleString("en", { maximumSignificantDigits: 15, signDisplay: "negative" });

export function score(number) {
  if (number === null) return "–";
  return number < 10 ? number.toFixed(2) : number < 1e5 ? count(number) : number.toExponential(0);
}
