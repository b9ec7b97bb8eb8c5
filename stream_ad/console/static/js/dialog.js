// The page's one dialog.

import { h } from "./dom.js";

const dialog = document.getElementById("dialog");

export function openDialog(title, ...content) {
  dialog.close();
  dialog.replaceChildren(h("h2", { id: "dialog-title" }, title), ...content);
  dialog.showModal();
}

export const closeDialog = () => dialog.close();

export const dialogButtons = (submit) => h("div.buttons", null, h("button", { type: "button", onclick: closeDialog }, "Cancel"), submit);

export const field = (text, control) => h("label.field", null, text, control);
