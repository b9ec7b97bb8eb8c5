// Putting alarms in a case, new or open: one from its own button, or several that were selected in a list.

import { mayAct } from "./actions.js";
import { address, request } from "./api.js";
import { LONGEST_LINE, askForChange, caseButton, ownerField, titleField, workOrderField } from "./case-forms.js";
import { caseOf, faultKey } from "./case-tags.js";
import { field } from "./dialog.js";
import { h } from "./dom.js";
import { KINDS, plural, time } from "./format.js";
import { changed, reportFailure } from "./state.js";
import { notice } from "./widgets.js";

const OFFERED_CASES = 200;

const selected = new Map(); // alarms, by `faultKey`
let selections = 0; // counts the times that it was cleared, after which the boxes are drawn anew

/** Whether an alarm has been raised, and no open case has it. One out of service may have nothing to report. */
export function canJoinCase(alarm) {
  const isIdle = alarm.state === "out_of_service" && !alarm.active;
  return Boolean(alarm.id) && !isIdle && (caseOf(alarm)?.state ?? "closed") === "closed";
}

/** The button of one alarm. A past one has `at_ms`, the time of its entry, and `whole_outage` if it stands for one. */
export const addToCaseButton = (alarm, label = "Add to a case…") => canJoinCase(alarm) && caseButton(label, faultKey(alarm), () => askForCase([alarm]));

export function selectionBox(alarm) {
  if (!mayAct()) return null;
  const key = faultKey(alarm);
  function onclick({ target }) {
    if (target.checked) selected.set(key, alarm);
    else selected.delete(key);
    changed();
  }
  const label = `Select ${KINDS[alarm.kind].toLowerCase()} of ${alarm.asset} for a case`;
  const checked = selected.has(key);
  return h("input.select", { key: `select ${selections}`, type: "checkbox", "aria-label": label, checked, disabled: !checked && !canJoinCase(alarm), onclick });
}

export const selectionBar = () =>
  selected.size > 0 &&
  h(
    "div.selection",
    null,
    h("b", null, `${plural(selected.size, "alarm")} selected`),
    caseButton("Add to a case…", "selection", () => askForCase([...selected.values()], clearSelection), { class: "primary" }),
    h("button", { onclick: clearSelection }, "Clear"),
  );

function clearSelection() {
  selected.clear();
  selections += 1;
  changed();
}

async function askForCase(alarms, onSent) {
  let offered;
  try {
    offered = await request(address("api/cases", { state: "not_closed", limit: OFFERED_CASES }));
  } catch (error) {
    return reportFailure(`No case can be opened. ${error.message}`);
  }
  const newCase = h("fieldset", null, titleField(suggestedTitle(alarms)), h("div.pair", null, ownerField("", offered.owners), workOrderField("")));
  const oninput = ({ target }) => (newCase.hidden = newCase.disabled = target.value !== "");
  const options = offered.cases.map(({ id, title }) => h("option", { value: id }, `${id}: ${title}`));
  const choice = options.length > 0 && field("Case", h("select", { name: "case_id", oninput }, h("option", { value: "" }, "A new case"), options));
  const add = alarms.map(({ asset, id, at_ms, whole_outage }) => ({ asset, alarm_id: id, at_ms, whole_outage }));
  askForChange(
    `Add ${plural(alarms.length, "alarm")} to a case`,
    "Save",
    [notice(offered.warning), h("ul.chosen", null, alarms.map(chosenAlarm)), choice, newCase],
    ({ case_id, ...fields }) => ({ change: { ...fields, case_id: case_id || null, add }, onSent }),
  );
}

const subject = ({ asset, whole_outage }) => (whole_outage ? `${asset} and others` : asset);

const chosenAlarm = (alarm) => h("li", null, h("b", null, subject(alarm)), ` ${KINDS[alarm.kind].toLowerCase()}, raised ${time(alarm.raised_ms)}`);

/** Such as "Anomaly of flow, pump-1 and 2 more". */
function suggestedTitle([first, ...others]) {
  const [leading] = first.explanation.sensors;
  const what = `${KINDS[first.kind]}${leading ? ` of ${leading.description || leading.sensor}` : ""}`;
  const title = `${what}, ${subject(first)}${others.length ? ` and ${others.length} more` : ""}`;
  return title.slice(0, LONGEST_LINE).toWellFormed();
}

addEventListener("hashchange", () => selected.clear());
