// Sending what an engineer asks for, and the dialog that says what will happen and asks why.

import { mayEngineer } from "./actions.js";
import { request } from "./api.js";
import { closeDialog, dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { localised } from "./format.js";
import { changed, preference, reportFailure, state } from "./state.js";
import { nameField, rememberName } from "./user.js";

let sentRequests = 0;

/** Counts this browser's requests. As part of a source's address, it has that fetched again after each. */
export const requestsSent = () => sentRequests;

async function post(path, body) {
  const answer = await request(`api/model/${path}`, { method: "POST", body: { ...body, user: preference("user") } });
  sentRequests += 1;
  if (state.failure) reportFailure(null);
  changed();
  return answer;
}

/** Sends a request that needs no reason. A failure is named at the foot of the page, after the words `undone`. */
export const sendNow = (path, body, undone) => post(path, body).catch((error) => reportFailure(`${undone}. ${localised(error.message)}`));

/** A button that only an engineer sees. One that leads to a `command` is off while no scorer would take that. */
export function engineersButton(label, onclick, { command = true, primary = false, disabled = false, name } = {}) {
  if (!mayEngineer()) return null;
  const off = disabled || (command && state.live.cannot_act !== null);
  return h(primary ? "button.primary" : "button", { key: name ?? label, "aria-label": name, disabled: off, onclick }, label);
}

/** The engineers' commands for an asset that were sent or answered just now. */
export const ticketsOf = (asset) => state.live.tickets.filter(({ order }) => order.asset === asset);

/**
 * The dialog of a command. `content` says what it does, and may hold fields. `body()` gives the request without its
 * reason, or a sentence that says what is wrong with the fields.
 */
export function askReason({ title, content, submit, path, body, onSent }) {
  const problem = h("p.problem", { role: "alert" });
  const reason = h("input", { name: "reason", required: true, maxlength: 2000, autocomplete: "off" });
  const button = h("button.primary", null, submit);

  async function onsubmit(event) {
    event.preventDefault();
    const asked = body();
    if (typeof asked === "string") return problem.replaceChildren(asked);
    if (!reason.value.trim()) return problem.replaceChildren("A reason needs more than spaces.");
    if (form.elements.user) rememberName(form.elements.user.value);
    button.disabled = true;
    try {
      await post(path, { ...asked, reason: reason.value });
      if (form.isConnected) closeDialog();
      onSent?.();
    } catch (error) {
      problem.replaceChildren(`Not sent. ${error.message}`);
    }
    button.disabled = false;
  }

  const name = state.live.user.through === "loopback" && nameField();
  const form = h("form.model-form", { onsubmit }, content, field("Reason", reason), name, problem, dialogButtons(button));
  openDialog(title, form);
}
