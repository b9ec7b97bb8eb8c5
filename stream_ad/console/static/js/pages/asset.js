// One asset: what is wrong in a sentence, what can be done, and the trends that show it.

import { actionButton, actionsFor, moreButton, target } from "../actions.js";
import { address } from "../api.js";
import { VERDICTS, assetPeriod, chartedAlarm, fault, periodSources, valueSource } from "../asset-period.js";
import { assetTabs } from "../asset-tabs.js";
import { placeLine } from "../branch-tree.js";
import { addToCaseButton } from "../case-adding.js";
import { caseTag, openCasesSource, otherOpenCases } from "../case-tags.js";
import { commissioningLine } from "../commissioning.js";
import { h } from "../dom.js";
import { exemptionsPanel } from "../exemptions.js";
import { CONDITIONS, KINDS, PRIORITIES, STATUSES, duration, exact, quantities, sentence, time, withUnit } from "../format.js";
import { journalEntries, journalTable } from "../journal.js";
import { breakable, mark, silencedBy, stateLine, tint } from "../marks.js";
import { seenBeforePanels, seenBeforeSource } from "../seen-before.js";
import { sensorPanels, someOf, unwatchedSensors } from "../sensors.js";
import { isLive, link, now } from "../state.js";
import { MOST_RESPONSIBLE, trendPanels, trendSource } from "../trends.js";
import { empty, heading, icon, notice, panel } from "../widgets.js";
import { warmUp } from "./overview.js";

const JOURNAL_LINES = 12;

export const hasCharts = true;

export const title = ({ name }) => name ?? "Asset";

export function sources(query, data) {
  const { name } = query;
  const alarm = chartedAlarm(query, data);
  const shown = assetPeriod(query, data);
  return {
    ...periodSources(query, data),
    trends: shown && trendSource(query, shown, alarm),
    seenBefore: seenBeforeSource(query, data),
    openCases: openCasesSource(name),
    earlier: shown?.end_ms && valueSource(name, shown.end_ms),
    journal: { url: address("api/history", { asset: name, limit: JOURNAL_LINES }), everyMs: 30_000, restMs: 500 },
  };
}

export function view(query, data, errors) {
  const { asset, trends, journal } = data;
  if (!asset) return [heading(title(query)), notice(errors.asset)];
  const alarms = asset.alarms.filter((alarm) => alarm.state !== "out_of_service");
  const entries = journalEntries(journal, JOURNAL_LINES);
  const shown = assetPeriod(query, data);
  const trendError = errors.trends ?? errors.newest;
  return [
    heading(breakable(asset.name), lastReading(asset), assetButtons(asset, journal?.entries ?? [])),
    assetTabs(asset.name),
    placeLine(asset),
    commissioningLine(asset.commissioning),
    lateLine(asset),
    otherOpenCases(data.openCases, alarms),
    notice(errors.asset),
    quietPanel(asset),
    alarms.map((alarm) => alarmPanel(alarm, asset.commissioning.frozen)),
    sensorPanels(asset, trends?.sensor_names ?? []),
    query.at && lookingBack(query, chartedAlarm(query, data), fault(data), data.laterEntries?.entries[0]?.case),
    seenBeforePanels(query, data, errors),
    notice(trendError && `Trends are not up to date: ${trendError}`),
    shown && trendPanels(asset, shown, chartedAlarm(query, data), trends, shown.end_ms === null ? data.newest : data.earlier),
    exemptionsPanel(asset),
    panel(
      "Journal",
      h("a", { href: link("history", { asset: asset.name }) }, "Whole history"),
      notice(errors.journal ?? journal?.gap),
      entries.length ? journalTable(entries, { withAssets: false }) : empty((errors.journal ?? journal?.gap) ? "No entry could be read." : "Nothing has happened yet."),
    ),
  ];
}

function lastReading({ time_ms, status, mode }) {
  const running = mode ? `Mode ${mode}` : { off: CONDITIONS.off, settling: CONDITIONS.settling }[status];
  return time_ms !== null && h("span.reading", null, running && [h("b", null, running), " · "], `Last reading ${time(time_ms)}`);
}

function lateLine({ late_rows }) {
  const readings = late_rows === 1 ? "1 reading" : `${late_rows.toLocaleString("en")} readings`;
  return late_rows > 0 && h("p.detail.late", null, `${readings} came too late to be scored since the console started. The trends have their values.`);
}

function assetButtons({ name, alarms, can_undo_accept, commissioning }, entries) {
  const out = alarms.some((alarm) => alarm.state === "out_of_service");
  const undoable = entries.find(({ event, command }) => event === "applied" && ["accept", "relearn"].includes(command.action));
  const undo = can_undo_accept && actionButton("undo_accept", { asset: name }, undoable?.command.action === "relearn" ? "Undo learn again" : undefined);
  const actions = ["comment", out ? "return_to_service" : "take_out_of_service"];
  return [undo, actions.map((action) => actionButton(action, { asset: name })), moreButton(commissioning.frozen ? ["retire"] : ["relearn", "retire"], { asset: name })];
}

function alarmPanel(alarm, frozen) {
  const { onset_ms } = alarm.explanation;
  const facts = [
    `${KINDS[alarm.kind]}, ${PRIORITIES[alarm.priority].toLowerCase()} priority`,
    onset_ms && `onset ${time(onset_ms)}`,
    alarm.raised_ms && `raised ${duration(now() - alarm.raised_ms)} ago`,
  ];
  return h(
    "section.verdict.panel",
    { key: alarm.kind, ...tint(alarm) },
    mark(alarm),
    h(
      "div.words",
      null,
      h("p.sentence", null, sentence(alarm) || KINDS[alarm.kind]),
      h("p.states", null, stateLine(alarm), facts.map((fact) => fact && h("span.detail", null, fact))),
      describedSensors(alarm),
    ),
    h("div.buttons", null, actionsFor(alarm, frozen).map((action) => action !== "comment" && actionButton(action, target(alarm))), addToCaseButton(alarm)),
  );
}

/** The responsible sensors by name and description, if any is described. The sentence has all of a single one. */
function describedSensors({ kind, explanation: { sensors } }) {
  if (kind === "missing_sensor" || sensors.length < 2 || !sensors.some(({ description, unit }) => description || unit)) return null;
  const item = (each) => h("li", { key: each.sensor }, h("b", null, breakable(each.sensor)), each.description && ` ${each.description}`, figures(kind, each));
  return h("ul.responsible", null, sensors.slice(0, MOST_RESPONSIBLE).map(item));
}

/** A sensor's figures in an alarm. Where the fault is not one of level, the two would mislead, and the sentence has it. */
function figures(kind, { actual, expected, unit, swing, timing, against_reference }) {
  if (kind === "stuck_sensor" || swing !== null || timing) return null;
  const [reading, usual] = quantities(actual, expected);
  const against = kind === "limit" ? `limit ${withUnit(exact(expected), unit)}` : `${against_reference || kind === "drifted_baseline" ? "commissioned" : "expected"} ${withUnit(usual, unit)}`;
  return `: ${withUnit(reading, unit)}, ${against}`;
}

const learning = ({ status }) =>
  status === "adopting"
    ? "Learning the accepted behaviour. Only the accepted sensors are set aside until that is done."
    : "Learning what is normal. It is not watched until that is done, but for any limits of its sensors.";

/** What the asset is doing, unless an alarm's panel says it. */
function quietPanel(asset) {
  const unwatched = unwatchedSensors(asset);
  const behaving = unwatched.length ? ["unknown", `No alarm, but not watched: ${someOf(unwatched)}.`] : ["check", "Behaving normally."];
  const [symbol, words] = {
    normal: isLive()
      ? asset.score > 1 ? ["check", "No alarm. The score is above its limit, but has not stayed there."] : behaving
      : ["unknown", "Unknown. It was normal when last scored."],
    warming_up: ["rising", learning(asset)],
    not_scored: ["unknown", `${CONDITIONS.not_scored}. ${STATUSES[asset.status]}.`],
    off: ["pause", "Off. It is not scored, and nothing is learnt, until it runs again."],
    settling: ["rising", "Settling after a start or a change of mode. It is not scored until that is over."],
    unheard: ["unknown", asset.time_ms === null ? "No reading has come since the console started." : "Not scored yet by its changed model. Its next reading will show."],
    out_of_service: ["barred", "Out of service. It announces no alarm until it is returned to service."],
  }[asset.condition] ?? [];
  if (!words) return null;
  const remark = (alarm) =>
    alarm.state === "suppressed" ? "The alarm below is suppressed until the asset runs and has settled." : `Not announced: ${sentence(alarm)}`;
  const remarks = new Set(asset.alarms.filter((alarm) => alarm.active).map(remark));
  if (asset.condition === "out_of_service" && silencedBy(asset.alarms[0])) remarks.add(`Taken out ${silencedBy(asset.alarms[0])}`);
  const unannounced = [...remarks].map((text) => h("p.detail", null, text));
  return h("section.verdict.panel", null, icon(symbol), h("div.words", null, h("p.sentence", null, words), asset.condition === "warming_up" && warmUp(asset), unannounced));
}

function lookingBack({ name, at }, alarm, latest, itsCase) {
  const verdict = { fault: "Confirmed as a fault.", false_alarm: "Marked as a false alarm." }[latest?.verdict];
  const judgements = ["confirm", "dismiss"].filter((action) => alarm?.kind === "anomaly" && VERDICTS[action] !== latest?.verdict);
  const words = [h("b", null, `Looking back at ${time(Number(at))}. `), alarm && `${sentence(latest ?? alarm)}. `, verdict && `${verdict} `, caseTag(itsCase)];
  return h(
    "p.looking-back",
    null,
    icon("clock"),
    h("span", null, words),
    judgements.map((action) => actionButton(action, target(alarm))),
    latest && addToCaseButton({ ...latest, case: itsCase, at_ms: Number(at) }),
    h("a", { href: link("asset", { name }) }, "Back to now"),
  );
}
