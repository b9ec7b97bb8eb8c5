// Small parts that several pages use.

import { answer } from "./api.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { reportFailure, route, setQuery } from "./state.js";

const EXPORT_PATIENCE_MS = 300_000;
const ICONS = {
  sound: "M2.5 6v4H5l3.5 3V3L5 6zM11 5.5a3.5 3.5 0 0 1 0 5M12.8 3.7a6 6 0 0 1 0 8.6",
  muted: "M2.5 6v4H5l3.5 3V3L5 6zM11 6l4 4M15 6l-4 4",
  download: "M8 2v8M4.5 7 8 10.5 11.5 7M3 13.5h10",
  check: "M3 8.5 6.5 12 13 4.5",
  clock: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M8 4.5V8l2.5 1.5",
  pause: "M5.5 3.5v9M10.5 3.5v9",
  barred: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2M3.8 12.2l8.4-8.4",
  unknown: "M5.5 5.8a2.5 2.5 0 1 1 3.7 2.2C8.4 8.5 8 9 8 10M8 12.7v.1",
  warning: "M8 2 1.5 13.5h13zM8 6.5v3.2M8 11.6v.1",
  chevron: "M6 3.5 10.5 8 6 12.5",
  tree: "M3 2.5v10h3M3 7.5h3M6 2.5h7M8.5 7.5H13M8.5 12.5H13",
  rising: "M2 12l4-4 3 2 5-6M10.5 4H14v3.5",
};

export const icon = (name) => h("svg.icon", { viewBox: "0 0 16 16", "aria-hidden": "true" }, h("path", { d: ICONS[name] }));

export const heading = (title, ...tools) => h("div.heading", null, h("h1", null, title), h("div.tools", null, tools));

export const panel = (title, aside, ...content) =>
  h("section.panel", { key: title }, h("header", null, h("h2", null, title), h("div.aside", null, aside)), content);

export const notice = (text) => text && h("p.notice", null, icon("warning"), h("span", null, text));

export const empty = (text) => h("p.empty", null, text);

export function saveFile(blob, name) {
  const file = URL.createObjectURL(blob);
  h("a", { href: file, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(file), EXPORT_PATIENCE_MS);
}

/** A link to a file. It is fetched here, because a browser that is refused a download tells nobody why. */
export function download(label, href) {
  const name = href.split("?")[0].split("/").at(-1);
  async function onclick(event) {
    event.preventDefault();
    try {
      saveFile(await (await answer(href, { timeoutMs: EXPORT_PATIENCE_MS })).blob(), name);
    } catch (error) {
      reportFailure(`Not exported: ${name}. ${error.message}`);
    }
  }
  return h("a.button", { key: label, href, download: name, onclick }, icon("download"), label);
}

/** Each cell knows its column's title, for a screen that has no room for columns. */
export function table(name, columns, rows) {
  for (const row of rows) columns.forEach((column, index) => (row.cells[index].dataset.title = column));
  return h(
    `table.${name}`,
    null,
    h("thead", null, h("tr", null, columns.map((column) => h("th", { scope: "col" }, column)))),
    h("tbody", null, rows),
  );
}

export const searchBox = (label) =>
  h("input.search", {
    type: "search",
    placeholder: label,
    "aria-label": label,
    "aria-keyshortcuts": "/",
    value: route().query.search ?? "",
    oninput: (event) => setQuery({ search: event.target.value }),
  });

/** A drop-down for the filter `name`. `choices` is a list of [value, label]. */
export const filter = (name, label, choices, chosen = route().query[name] ?? "") =>
  h(
    "select",
    { key: name, "aria-label": label, oninput: (event) => setQuery({ [name]: event.target.value }) },
    choices.map(([value, text]) => h("option", { value, selected: String(value) === String(chosen) }, text)),
  );

export const anyOf = (label, words) => [["", label], ...Object.entries(words)];

/** Where the shown page of a list begins. If the list has shrunk to less than `offset`, its last page is shown. */
export const pageStart = (offset, size, total) => Math.max(0, Math.min(Number(offset) || 0, (Math.ceil(total / size) - 1) * size));

export function pager(offset, size, total) {
  if (!offset && total <= size) return null;
  const button = (label, to, disabled) => h("button", { disabled, onclick: () => setQuery({ offset: to || null }) }, label);
  return h(
    "nav.pager",
    { "aria-label": "Pages" },
    button("Previous", Math.max(0, offset - size), !offset),
    `${count(Math.min(offset + 1, total))}–${count(Math.min(offset + size, total))} of ${count(total)}`,
    button("Next", offset + size, offset + size >= total),
  );
}
