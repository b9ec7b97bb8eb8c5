// What engineers have made of an asset: its deployed model, and the settings that were changed while it ran.

import { h } from "./dom.js";
import { count } from "./format.js";
import { route, setQuery } from "./state.js";

const MOST_SETTINGS = 4; // in the line; the rest open on a click

export const ENGINEERS_ACTIONS = {
  deploy: { label: "Deploy", done: "Model deployed" },
  rollback: { label: "Roll back", done: "Model rolled back" },
  export: { label: "Export", done: "Model exported" },
  configure: { label: "Change settings", done: "Settings changed" },
};

/** Whether a journal's entry is an engineer's command or a note on the model. */
export const isCommissioning = ({ event, command }) => event === "noted" || command?.action in ENGINEERS_ACTIONS;

/** Nested settings as a list such as "sensors.oil.high = 90". */
export const settingsInWords = (settings, path = "") =>
  Object.entries(settings ?? {}).flatMap(([key, value]) => {
    if (value === null) return `${path}${key} as configured`;
    const isTable = typeof value === "object" && !Array.isArray(value);
    return isTable ? settingsInWords(value, `${path}${key}.`) : `${path}${key} = ${JSON.stringify(value)}`;
  });

/** One quiet line, and nothing for an asset that no engineer has touched. */
export function commissioningLine({ model, frozen, settings }) {
  const changes = settingsInWords(settings);
  if (!model && !frozen && !changes.length) return null;
  const shown = route().query.settings ? changes : changes.slice(0, MOST_SETTINGS);
  return h(
    "p.commissioning",
    null,
    model && ["Watched by the deployed model ", h("b", null, model), frozen ? ", which is frozen. " : ", which goes on learning. "],
    !model && frozen && "Its model is frozen. ",
    changes.length > 0 && `Changed live: ${shown.join(", ")}`,
    shown.length < changes.length && h("button", { onclick: () => setQuery({ settings: "all" }) }, `and ${count(changes.length - shown.length)} more`),
  );
}
