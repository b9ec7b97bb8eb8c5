// A setting's value in words, and the field in which it is typed. The server describes each: its path, kind and help.

import { h } from "./dom.js";

const ITEMS_APART = /[\n,;]/;

export const keyOf = ({ path }) => path.join(".");

export function valueInWords(value) {
  if (value === null || value === undefined || value === "") return "unset";
  if (typeof value === "boolean") return value ? "on" : "off";
  if (Array.isArray(value)) return value.join(", ") || "none";
  return value === "Infinity" ? "inf" : String(value);
}

/** A help text, with what it has in backticks as code. */
export const helpText = (help) => help.split("`").map((part, index) => (index % 2 ? h("code", null, part) : part));

/** Nested settings from a list of [path, value]. A sensor may have any name, so none is ever assigned as a property. */
export const nested = (entries) =>
  Object.fromEntries(
    [...Map.groupBy(entries, ([path]) => path[0])].map(([key, group]) => {
      const [[path, value]] = group;
      return [key, path.length === 1 ? value : nested(group.map(([[, ...rest], each]) => [rest, each]))];
    }),
  );

/** A number, or else the text as it is: the server takes `inf` and `60d`, and says what is wrong with any other. */
function numberIn(text) {
  if (!text.trim()) return null;
  return Number.isFinite(Number(text)) ? Number(text) : text.trim();
}

const textInput = (value, attributes) => h("input", { value: value ?? "", autocomplete: "off", spellcheck: "false", ...attributes });

/** Each gives {controls, read}, where `read()` is the typed value, and null takes a live change back. */
const KINDS = {
  switch(_, value) {
    const select = h("select", null, [true, false].map((each) => h("option", { value: String(each), selected: each === value }, valueInWords(each))));
    return { controls: [select], read: () => select.value === "true" };
  },
  choice({ choices }, value) {
    const select = h("select", null, choices.map((each) => h("option", { selected: each === value }, each)));
    return { controls: [select], read: () => select.value };
  },
  number(_, value) {
    const input = textInput(value === "Infinity" ? "inf" : value);
    return { controls: [input], read: () => numberIn(input.value) };
  },
  text(_, value) {
    const input = textInput(value);
    return { controls: [input], read: () => input.value.trim() };
  },
  list(_, value) {
    const area = h("textarea", { rows: 2, spellcheck: "false", placeholder: "One on each line" }, (value ?? []).join("\n"));
    // A name that is there already may hold a comma.
    const items = (line) => (value?.includes(line) ? [line] : line.split(ITEMS_APART).map((item) => item.trim()));
    return { controls: [area], read: () => area.value.split("\n").flatMap(items).filter(Boolean) };
  },
  range(setting, value) {
    const inputs = ["lowest", "highest"].map((end, index) => textInput(value?.[index], { placeholder: end, "aria-label": `${keyOf(setting)}, ${end}` }));
    const ends = () => inputs.map((input) => numberIn(input.value));
    return { controls: inputs, read: () => (ends().every((end) => end === null) ? null : ends()) };
  },
};

/** The field of a setting that has `value` now, as {setting, element, read, isEdited}. */
export function settingField(setting, value) {
  const { controls, read } = KINDS[setting.kind](setting, value);
  const atFirst = JSON.stringify(read());
  const id = `help-${keyOf(setting)}`;
  for (const control of controls) control.setAttribute("aria-describedby", id);
  const element = h(
    "div.setting-field",
    null,
    h("label.field", null, h("code", null, keyOf(setting)), h("span.controls", null, controls)),
    h("p.detail", { id }, helpText(setting.help)),
  );
  return { setting, element, read, isEdited: () => JSON.stringify(read()) !== atFirst };
}

/** The fields that were edited, as a list of [path, value]. Sending no others leaves alone what a colleague changes. */
export const editsIn = (fields) => fields.filter((each) => each.isEdited()).map(({ setting, read }) => [setting.path, read()]);
