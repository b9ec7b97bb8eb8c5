// The fields of a case, and the dialog that sends a change of one.

import { mayAct } from "./actions.js";
import { request } from "./api.js";
import { CASE_STATES } from "./case-tags.js";
import { closeDialog, dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { preference, state } from "./state.js";
import { nameField, rememberName } from "./user.js";

export const LONGEST_LINE = 200;
const LONGEST_TEXT = 4000;

/** The name under which this browser's changes are recorded. */
export const ownName = () => (state.live.user.through === "loopback" && preference("user")) || state.live.user.name;

const line = (name, value, attributes) => h("input", { name, value, maxlength: LONGEST_LINE, autocomplete: "off", ...attributes });

const text = (name, value, attributes) => h("textarea", { name, rows: 4, maxlength: LONGEST_TEXT, ...attributes }, value);

export const titleField = (title) => field("Title", line("title", title, { required: true, autofocus: true }));

export const ownerField = (owner, owners) => [
  field("Owner", line("owner", owner, { list: "owners" })),
  h("datalist", { id: "owners" }, [...new Set([ownName(), ...owners])].map((value) => h("option", { value }))),
];

export const stateField = (chosen) =>
  field("State", h("select", { name: "state" }, Object.entries(CASE_STATES).map(([value, word]) => h("option", { value, selected: value === chosen }, word))));

export const workOrderField = (workOrder) => field("Work order", line("work_order", workOrder));

export const findingField = (finding) => field("Finding", text("finding", finding, { placeholder: "What was wrong, and what was done" }));

export const commentField = () => field("Comment", text("comment", "", { required: true }));

/** A button that changes a case. A viewer gets none. `order` tells it from every other, for the pointer's guard. */
export const caseButton = (label, order, onclick, attributes) =>
  mayAct() && h("button", { key: label, "data-order": `case ${order}`, disabled: state.live.cannot_act !== null, onclick, ...attributes }, label);

/** Sends a change. It may still wait for a scorer afterwards, which the foot of the page then says. */
export async function sendChange(change) {
  const sent = await request("api/cases", { method: "POST", body: { ...change, user: preference("user") } });
  if (sent.state === "refused") throw new Error(`The scorer refused it: ${sent.note}.`);
}

/**
 * A dialog whose `fields` make a change. `changeFrom(answers, edited)` gets all answers, and those that differ from
 * what the dialog first showed. Sending only the latter leaves alone what somebody else has changed meanwhile.
 * It gives {change, onSent}; without a change, the dialog just closes.
 */
export function askForChange(title, submitLabel, fields, changeFrom) {
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.primary", null, submitLabel);
  const form = h("form.case-form", { onsubmit }, fields, state.live.user.through === "loopback" && nameField(), problem, dialogButtons(submit));
  const firstShown = Object.fromEntries(new FormData(form));

  async function onsubmit(event) {
    event.preventDefault();
    const { user, ...answers } = Object.fromEntries(new FormData(form));
    if (user !== undefined) rememberName(user);
    const edited = Object.fromEntries(Object.entries(answers).filter(([name, value]) => value !== firstShown[name]));
    const { change, onSent } = changeFrom(answers, edited);
    submit.disabled = true;
    try {
      if (change) await sendChange(change);
      if (form.isConnected) closeDialog();
      onSent?.();
    } catch (error) {
      problem.replaceChildren(`Not saved. ${error.message}`);
    }
    submit.disabled = false;
  }

  openDialog(title, form);
}
