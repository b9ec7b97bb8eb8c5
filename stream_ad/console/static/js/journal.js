// The journal as a table: what happened, when, and who did it and why.

import { ACTIONS } from "./actions.js";
import { addToCaseButton } from "./case-adding.js";
import { caseEntryRow } from "./case-lists.js";
import { caseTag } from "./case-tags.js";
import { ENGINEERS_ACTIONS, isCommissioning, settingsInWords } from "./commissioning.js";
import { h } from "./dom.js";
import { KINDS, PRIORITIES, count, duration, localised, sentence, time } from "./format.js";
import { breakable, mark } from "./marks.js";
import { link } from "./state.js";
import { table } from "./widgets.js";

export const EVENTS = {
  raised: "Raised",
  updated: "Explanation updated",
  worsened: "Worsened",
  sensor_joined: "Another sensor joined",
  cleared: "Cleared",
  shelf_expired: "Shelf expired",
  suppressed: "Suppressed: machine off",
  unsuppressed: "Machine on again",
  stale: "Stale: no readings",
  fresh: "Readings came back",
  noted: "Note",
};

/** Whether an entry is about the alarm that it carries. A verdict on an earlier fault carries the later alarm instead. */
export const isOfItsAlarm = ({ alarm, command }) => command?.kind !== alarm.kind || (command.alarm_id ?? alarm.id) === alarm.id;

/** The newest `limit` entries of a page of the history, of alarms and of cases alike. */
export const journalEntries = (page, limit) => (page ? [...page.case_entries, ...page.entries].sort((a, b) => b.time_ms - a.time_ms).slice(0, limit) : []);

export const journalTable = (entries, { withAssets }) =>
  table("journal", ["Time", withAssets && "Asset", "Event", "Alarm", "Details", "By"].filter(Boolean), entries.map((entry) => (entry.alarm ? row(entry, withAssets) : caseEntryRow(entry, { withAssets }))));

function row(entry, withAssets) {
  const { alarm, command, together } = entry;
  const hasTrends = alarm.raised_ms && isOfItsAlarm(entry) && !isCommissioning(entry);
  const namesKind = entry.announced || (command ? command.alarm_id : !isCommissioning(entry));
  const href = link("asset", { name: alarm.asset, ...(hasTrends && { at: entry.time_ms, entry: entry.sequence }) });
  return h(
    "tr",
    { key: `${entry.sequence} ${entry.time_ms} ${alarm.asset}` },
    h("td.when", null, withAssets || !hasTrends ? time(entry.time_ms) : h("a", { href }, time(entry.time_ms))),
    withAssets && h("td.asset", null, together > 1 ? h("b", null, `${count(together)} assets`) : h("a.name", { href }, breakable(alarm.asset))),
    h("td.event", null, h("span.marked", null, event(entry), (entry.announced || entry.escalated) && mark({ ...alarm, state: "announced" }))),
    h("td.kind", null, namesKind && KINDS[alarm.kind]),
    h("td.details", null, isCommissioning(entry) ? commissioningDetails(entry) : [details(entry), caseLine(entry)]),
    h("td.by", null, command?.user),
  );
}

/** On an entry that raises a fault or calls for it: its case, or the way to put it in one. */
function caseLine({ alarm, announced, event, case: itsCase, time_ms, together }) {
  if (!announced && event !== "raised") return null;
  const fault = { ...alarm, case: itsCase, at_ms: time_ms, whole_outage: together > 1 };
  return h("p.case-line", null, caseTag(itsCase), !itsCase && addToCaseButton(fault));
}

function event({ event, command, escalated, alarm }) {
  if (event === "cleared" && alarm.handed_over_to) return "Handed over";
  if (event === "updated" && !alarm.active) return "Note";
  if (escalated) return `${event === "updated" ? "Rose" : `${EVENTS[event]}, and rose`} to ${PRIORITIES[alarm.priority]}`;
  if (event === "raised" && alarm.began_ms !== null && alarm.began_ms < alarm.explanation.onset_ms) return "Raised again";
  if (!command) return EVENTS[event];
  const { label, done } = ACTIONS[command.action] ?? ENGINEERS_ACTIONS[command.action];
  if (event === "refused") return `Refused: ${label.toLowerCase()}`;
  return [done, command.duration_s && ` for ${duration(command.duration_s * 1000)}`, command.sensor && ` ${command.sensor}`, command.new_name && `: ${command.new_name}`, command.exemption && ` ${command.exemption}`];
}

function details({ alarm, command, note, announced, event, together }) {
  if (command) return [command.reason && h("q", null, command.reason), note && ` ${localised(note)}`];
  if (together > 1) return `${alarm.asset} and ${count(together - 1)} more, at about the same time.`;
  const remark = note && h("p.detail", null, localised(note));
  if (event === "cleared" && alarm.handed_over_to) return note;
  if (event === "cleared" && alarm.cleared_ms) return [`After ${duration(alarm.cleared_ms - alarm.raised_ms)}: ${sentence(alarm)}`, remark];
  return announced || (alarm.active && ["raised", "updated", "worsened", "sensor_joined"].includes(event)) ? [sentence(alarm), remark] : localised(note);
}

/** What came of it, and why it was done. The note of a refusal says why not, so what was asked for is added. */
function commissioningDetails({ command, note, event }) {
  const asked = event === "refused" ? settingsInWords(command.settings) : [];
  const remarks = [
    asked.length > 0 && `Asked for: ${asked.join(", ")}`,
    command?.pattern && `For every asset that matches ${command.pattern}`,
  ];
  return [note && h("p", null, localised(note)), command?.reason && h("p", null, h("q", null, command.reason)), remarks.map((text) => text && h("p.detail", null, text))];
}
