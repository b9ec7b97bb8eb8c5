// One case: who has it and what was found, its alarms, and its journal.

import { address } from "../api.js";
import { askForChange, caseButton, commentField, findingField, ownName, ownerField, sendChange, stateField, titleField, workOrderField } from "../case-forms.js";
import { caseEntryRow } from "../case-lists.js";
import { CASE_STATES } from "../case-tags.js";
import { h } from "../dom.js";
import { HOUR, KINDS, count, localised, sentence, time } from "../format.js";
import { assetLink, faultLink, mark, stateLine, tint } from "../marks.js";
import { link, reportFailure } from "../state.js";
import { heading, notice, panel, table } from "../widgets.js";

export const sources = ({ id }) => ({
  details: { url: address("api/case", { case_id: id }), everyMs: 60_000, restMs: 300 },
  list: { url: address("api/cases", { limit: 1 }), everyMs: 60_000, restMs: 60_000 }, // for the owners' names
});

export function view({ id }, { details, list }, errors) {
  if (!details) return [heading(`Case ${id}`), notice(errors.details)];
  const { case: shown, alarms, entries } = details;
  const alarmRows = alarms.map((alarm) => alarmRow(alarm, shown));
  const entryRows = entries.map((entry) => caseEntryRow(entry, { withCase: false }));
  return [
    heading(shown.title, buttons(shown, list?.owners ?? [])),
    notice(errors.details),
    facts(shown),
    panel("Alarms", count(alarms.length), table("alarms", ["Asset", "What was wrong", "State now", "Raised", ""], alarmRows)),
    panel("Journal", null, table("journal.of-case", ["Time", "Event", "Details", "By"], entryRows)),
  ];
}

function facts({ id, state, owner, work_order, finding, opened_ms, opened_by, closed_ms }) {
  const fact = (label, value, name = "fact") => h(`div.${name}`, { key: label }, h("dt", null, label), h("dd", null, value));
  const none = (text) => h("span.detail", null, text);
  return h(
    "dl.case-facts.panel",
    null,
    fact("Case", id),
    fact("State", CASE_STATES[state]),
    fact("Owner", owner || none("No owner")),
    fact("Work order", work_order || none("None")),
    fact("Opened", [time(opened_ms), opened_by && h("span.detail", null, ` by ${opened_by}`)]),
    closed_ms !== null && fact("Closed", time(closed_ms)),
    fact("Finding", finding || none("None yet"), "written"),
  );
}

function buttons(shown, owners) {
  const { id, state, owner } = shown;
  const button = (label, onclick, attributes) => caseButton(label, `${id} ${label}`, onclick, attributes);
  const sendAtOnce = (change) => sendChange({ case_id: id, ...change }).catch((error) => reportFailure(`Not saved: case ${id}. ${error.message}`));
  const isClosed = state === "closed";
  return [
    !isClosed && owner !== ownName() && button("Take over", () => sendAtOnce({ owner: ownName() })),
    button("Comment…", () => askToComment(shown)),
    button("Edit…", () => askToEdit(shown, owners)),
    isClosed ? button("Reopen", () => sendAtOnce({ state: "open" })) : button("Close case…", () => askToClose(shown), { class: "primary" }),
  ];
}

const askToComment = ({ id }) => askForChange(`Comment on ${id}`, "Comment", commentField(), (answers) => ({ change: { case_id: id, ...answers } }));

function askToEdit({ id, title, state, owner, work_order, finding }, owners) {
  const fields = [titleField(title), h("div.pair", null, ownerField(owner, owners), stateField(state)), workOrderField(work_order), findingField(finding)];
  askForChange(`Edit ${id}`, "Save", fields, (_, edited) => ({ change: Object.keys(edited).length > 0 && { case_id: id, ...edited } }));
}

function askToClose({ id, work_order, finding }) {
  const effect = h("p", null, "Closing a case changes none of its alarms. The finding is shown beside later alarms that resemble them.");
  askForChange(`Close ${id}`, "Close case", [effect, findingField(finding), workOrderField(work_order)], (_, edited) => ({ change: { case_id: id, ...edited, state: "closed" } }));
}

function askToRemove({ asset, alarm_id }, { id }) {
  const effect = h("p", null, `The alarm of ${asset} leaves this case, and can be put in another. The alarm itself is not changed.`);
  askForChange(`Remove an alarm from ${id}`, "Remove", effect, () => ({ change: { case_id: id, remove: [{ asset, alarm_id }] } }));
}

function alarmRow(alarm, shown) {
  const { asset, alarm_id, kind, priority, raised_ms, message, members, current } = alarm;
  const isOutage = Object.keys(members).length > 0;
  const look = current ?? { priority, state: "normal" };
  const ofOneAsset = current ? assetLink(current) : faultLink({ asset, id: alarm_id, raised_ms });
  const name = [isOutage ? h("a.name", { href: link("history", { kind, from: raised_ms, to: raised_ms + HOUR }) }, asset) : ofOneAsset, h("span.detail", null, isOutage ? "Link silent" : KINDS[kind])];
  const remove = shown.alarm_count > 1 && caseButton("Remove…", `remove ${alarm_id} ${asset}`, () => askToRemove(alarm, shown));
  return h(
    "tr",
    { key: `${alarm_id} ${asset}`, ...tint(look) },
    h("td.asset", null, h("span.marked", null, mark(look), h("span", null, name))),
    h("td.sentence", null, current && !isOutage ? sentence(current) : localised(message)),
    h("td.states", null, current ? stateLine({ ...current, case: null }) : h("span.detail", null, "Over")),
    h("td.when", null, time(raised_ms)),
    h("td.acts", null, h("div.buttons", null, remove)),
  );
}
