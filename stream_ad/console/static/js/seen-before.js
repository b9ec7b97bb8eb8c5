// The earlier faults that an alarm resembles, with what people made of them.

import { ACTIONS } from "./actions.js";
import { address } from "./api.js";
import { chartedAlarm } from "./asset-period.js";
import { ENGINEERS_ACTIONS } from "./commissioning.js";
import { h } from "./dom.js";
import { KINDS, count, duration, localised, plural, time } from "./format.js";
import { breakable } from "./marks.js";
import { link, setQuery } from "./state.js";
import { empty, notice, panel } from "./widgets.js";

const COMPARED_KINDS = ["anomaly", "drifted_baseline", "limit", "stuck_sensor"];
const SHOWN_AT_FIRST = 3;
const GRADES = { very_alike: "Very alike", alike: "Alike", somewhat_alike: "Somewhat alike" };
const VERDICTS = { fault: "Confirmed fault", false_alarm: "False alarm" };

/** The fault that is looked back at, or else the asset's current alarms, as far as they can be compared. */
function comparedAlarms(query, data) {
  const alarms = query.at ? [chartedAlarm(query, data)] : (data.asset?.alarms ?? []).filter((alarm) => alarm.active || alarm.state !== "out_of_service");
  return alarms.filter((alarm) => COMPARED_KINDS.includes(alarm?.kind) && alarm.explanation.sensors.length);
}

export function seenBeforeSource(query, data) {
  const alarm_id = comparedAlarms(query, data).map(({ id }) => id);
  const isIncomplete = data.seenBefore?.some(({ searching, gap }) => searching || gap);
  return alarm_id.length > 0 && { url: address("api/seen-before", { asset: query.name, alarm_id }), everyMs: isIncomplete ? 2000 : 30_000, restMs: 2000 };
}

/** A panel for each alarm. */
export function seenBeforePanels(query, data, errors) {
  const alarms = comparedAlarms(query, data);
  return alarms.map((alarm) => {
    const found = data.seenBefore?.find(({ alarm_id }) => alarm_id === alarm.id);
    const title = alarms.length > 1 ? `Seen before: ${KINDS[alarm.kind].toLowerCase()}` : "Seen before";
    const failure = notice(errors.seenBefore ?? found?.gap);
    return h("div.seen-before", { key: title }, panel(title, found?.count > 0 && tally(found), failure, found && faults(found, query)));
  });
}

function tally({ count: alike, confirmed, false_alarms }) {
  const verdicts = [confirmed > 0 && `${count(confirmed)} confirmed`, false_alarms > 0 && plural(false_alarms, "false alarm")];
  return [`${count(alike)} alike`, ...verdicts.filter(Boolean)].join(", ");
}

function faults({ nearest, count: alike, searching, gap }, query) {
  const stillReading = searching && empty("The journal is still being read, so older faults may be missing.");
  if (!nearest.length) return stillReading || empty(gap ? "No like fault could be found." : "No earlier fault of this asset or its peers was like this one.");
  const first = firstShown(nearest);
  const more = nearest.length - first.length;
  const toggle = () => setQuery({ alike: query.alike ? null : "all" });
  return [
    h("ol", null, (query.alike ? nearest : first).map((fault) => item(fault, query.name))),
    query.alike && alike > nearest.length && h("p.more.detail", { key: "nearest" }, `These are the nearest ${nearest.length} of ${count(alike)}.`),
    more > 0 && h("p.more", null, h("button", { "aria-expanded": String(Boolean(query.alike)), onclick: toggle }, query.alike ? "Show fewer" : `Show ${more} more`)),
    stillReading,
  ];
}

/** The nearest few, and with them the nearest that has a case, since that tells what was found. */
function firstShown(nearest) {
  const inCase = nearest.find((fault) => fault.case);
  return nearest.filter((fault, place) => place < SHOWN_AT_FIRST || fault === inCase);
}

function item(fault, ownName) {
  const { asset, raised_ms, cleared_ms } = fault;
  const lasted = cleared_ms === null ? "still standing" : `for ${duration(cleared_ms - raised_ms)}`;
  const trends = link("asset", { name: asset, at: fault.entry_ms, entry: fault.entry });
  return h(
    "li",
    { key: `${fault.alarm_id} ${asset}` },
    h(
      "div.which",
      null,
      h("p", null, h("span.name", null, breakable(asset)), asset === ownName && h("span.detail", null, " (this asset)")),
      h("p.detail", null, h("a", { href: trends, title: "Its trends" }, time(raised_ms)), `, ${lasted}`),
    ),
    h("div.how", null, h("p", null, h("b", null, `${GRADES[fault.grade]}: `), fault.shared.join(", ") || "the same sensors, in another way"), differences(fault)),
    h("div.outcome", null, h("p", null, VERDICTS[fault.verdict] ? h("b", null, VERDICTS[fault.verdict]) : h("span.detail", null, "No verdict")), fault.case && caseLines(fault.case), fault.notes.map(noteLine)),
  );
}

function differences({ only_now, only_then, message }) {
  const lines = [only_then.length > 0 && `Only in that fault: ${only_then.join(", ")}.`, only_now.length > 0 && `Only in this alarm: ${only_now.join(", ")}.`];
  return [h("p.detail", null, withoutTimes(message)), h("p.detail", null, lines.filter(Boolean).join(" "))];
}

/** A fault's sentence for where its times stand beside it. */
const withoutTimes = (message) => localised(message.replace(/ (since|from|to|until) \d{4}-\d\d-\d\d \d\d:\d\d:\d\d UTC/g, ""));

function caseLines({ id, title, state, owner, work_order, finding }) {
  const facts = [state.replace("_", " "), owner, work_order && `work order ${work_order}`].filter(Boolean).join(" · ");
  return [finding && h("p.finding", null, `Found: ${finding}`), h("p.detail", null, h("a", { href: link("cases", { id }) }, title || id), ` · ${facts}`)];
}

function noteLine({ time_ms, action, user, reason, sensor }) {
  const done = (ACTIONS[action] ?? ENGINEERS_ACTIONS[action])?.done ?? action;
  const isRemark = ["comment", "confirm", "dismiss"].includes(action) && user && reason; // the verdict stands above it
  const what = isRemark ? user : [done, sensor, user && `by ${user}`].filter(Boolean).join(" ");
  return h("p.note", { title: time(time_ms) }, h("span.detail", null, what, reason && ": "), reason && h("q", null, reason));
}

/** For a list of alarms with these filters. */
export const likeCountsSource = (filters) => ({ url: address("api/seen-before/counts", filters), everyMs: 30_000, restMs: 3000 });

/** A line for an alarm in a list, if it has been seen before. */
export function seenBeforeHint(alarm, counts) {
  const found = counts?.find(({ asset, alarm_id }) => asset === alarm.asset && alarm_id === alarm.id);
  return found && h("span.detail.seen", null, `Seen before: ${tally(found)}`);
}
