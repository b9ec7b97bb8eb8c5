// The alarm that an asset's charts explain, and the period that they open on. The views "Now" and "Diagnose" share both.

import { address } from "./api.js";
import { DAY } from "./format.js";
import { isOfItsAlarm } from "./journal.js";
import { SPANS, chosenPeriod } from "./period.js";
import { now } from "./state.js";

export const VERDICTS = { confirm: "fault", dismiss: "false_alarm", teach: "false_alarm" };
const FRESH_MS = 2900;
const WEAR_SPAN_MS = 30 * DAY;

/** Whether an alarm is a lasting change that compares the asset with how it was commissioned. */
export const isAgainstReference = (alarm) => Boolean(alarm?.explanation.sensors[0]?.against_reference);

/** The source of an asset's last readings up to `end_ms`, or of its newest if that is unset. */
export const valueSource = (name, end_ms) => ({ url: address("api/values", { asset: name, end_ms }), everyMs: FRESH_MS, restMs: FRESH_MS / 3 });

/** The sources that the functions below read in `data`. */
export function periodSources(query, data) {
  const { name, at } = query;
  const alarm = chartedAlarm(query, data);
  return {
    asset: { url: address("api/asset", { asset: name }), everyMs: 900 },
    newest: valueSource(name),
    past: at && { url: address("api/history", { asset: name, start_ms: at, end_ms: at }), everyMs: 60_000, restMs: 60_000 },
    laterEntries: at && alarm && { url: address("api/history", { asset: name, start_ms: at, alarm_id: alarm.id }), everyMs: 60_000, restMs: 2000 },
  };
}

/** The alarm that the trends explain: the one that the address names by its `entry`, `fault` or `kind`, or else the worst current one. */
export function chartedAlarm({ at, entry, fault, kind }, { asset, past }) {
  if (at) return past?.entries.find(({ sequence, alarm }) => sequence === Number(entry) || alarm.id === fault)?.alarm;
  const alarms = alarmsWithSensors(asset);
  return alarms.find((alarm) => alarm.kind === kind) ?? alarms[0];
}

export const alarmsWithSensors = (asset) => asset?.alarms.filter((alarm) => alarm.explanation.sensors.length) ?? [];

/** The fault that is looked back at, as it last stood, and with a verdict that came after another had replaced it. */
export function fault({ laterEntries }) {
  const alarm = laterEntries?.entries.find(isOfItsAlarm)?.alarm;
  const judged = laterEntries?.entries.find((entry) => entry.event === "applied" && !isOfItsAlarm(entry));
  return alarm && { ...alarm, verdict: judged ? VERDICTS[judged.command.action] : alarm.verdict };
}

/** When an alarm's trouble began, as far as that is known. */
export const onsetOf = (alarm) => alarm?.began_ms ?? alarm?.explanation.onset_ms ?? alarm?.raised_ms;

/** The shown period, or null until every answer that it depends on has come. One that failed is null, not undefined. */
export function assetPeriod(query, data) {
  const { asset, newest, past, laterEntries } = data;
  const alarm = chartedAlarm(query, data);
  if (!asset || newest === undefined || (query.at && (past === undefined || (alarm && laterEntries === undefined)))) return null;
  const newest_ms = asset.time_ms ?? newest?.time_ms ?? now();
  return periodAround(query, fault(data) ?? alarm, { newest_ms, recent_ms: newest?.recent_ms ?? 0 });
}

/**
 * Unless the operator chose it, the span is the shortest that holds `recent_ms`, and `alarm` with some calm before it.
 * Wear has no onset and took weeks to grow, so it gets a month.
 */
function periodAround(query, alarm, { newest_ms, recent_ms }) {
  const onset = onsetOf(alarm);
  const over = query.at ? (alarm?.cleared_ms ?? newest_ms) : newest_ms;
  const isWear = isAgainstReference(alarm) && !alarm.handed_over_from;
  const withCalm = onset ? (over - onset) * (query.at ? 2 : 1.3) : 0;
  const needed = Math.max(isWear ? WEAR_SPAN_MS : withCalm, recent_ms);
  const [fitting] = SPANS.find(([span]) => span >= needed) ?? SPANS.at(-1);
  const span_ms = Number(query.span) || fitting;
  const moment = Math.min(Number(query.at), over);
  const around = Math.min(over + 0.25 * span_ms, moment + 0.6 * span_ms); // NaN unless looking back
  return chosenPeriod(query, { newest_ms, span_ms, end_ms: around || newest_ms });
}
