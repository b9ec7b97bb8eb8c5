// Whose name goes into the journal: the signed-in user's or, where there is no login, one that this browser remembers.

import { request } from "./api.js";
import { closeDialog, dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { prefer, preference, reportFailure } from "./state.js";

export const nameField = () => field("Your name, for the journal", h("input", { name: "user", value: preference("user"), maxlength: 200 }));

export const rememberName = (name) => prefer("user", name.trim());

export function userControls(user) {
  if (user.through === "loopback") {
    const title = "Actions go into the journal under this name. Click to change it.";
    return h("button.user", { onclick: askName, title }, h("span", null, `Acting as ${preference("user") || user.name}`));
  }
  return [
    h("span.user", null, `${user.name} · ${user.role}`),
    user.through === "password" && h("button.sign-out", { onclick: signOut }, "Sign out"),
  ];
}

function askName() {
  function onsubmit(event) {
    event.preventDefault();
    rememberName(new FormData(event.target).get("user"));
    closeDialog();
  }
  const why = h("p", null, "This console has no login. Every action from this browser is recorded under this name, until it is changed.");
  openDialog("Who is acting?", h("form", { onsubmit }, why, nameField(), dialogButtons(h("button.primary", null, "Use this name"))));
}

const signOut = () =>
  request("api/session", { method: "DELETE" }).then(
    () => location.reload(),
    (error) => reportFailure(`You are still signed in. ${error.message}`),
  );
