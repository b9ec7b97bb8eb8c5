// An asset's sensors that are missing, not watched, or renamed, and the mapping of a new name to an old one.

import { actionButton, ask, mayAct, sendNow } from "./actions.js";
import { dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { count, plural } from "./format.js";
import { breakable } from "./marks.js";
import { state } from "./state.js";
import { panel } from "./widgets.js";

const MOST_NAMED = 6; // in the line that says what is not watched

const missingAlarm = ({ alarms }) => alarms.find(({ kind, active }) => kind === "missing_sensor" && active);

/** Those that nobody has taken out of monitoring, and that no alarm names as missing. */
export function unwatchedSensors(asset) {
  const missing = missingAlarm(asset)?.explanation.sensors.map(({ sensor }) => sensor) ?? [];
  return asset.unwatched_sensors.filter((name) => !asset.ignored_sensors.includes(name) && !missing.includes(name));
}

/** A few names, and how many more there are. */
export const someOf = (names) =>
  names.slice(0, MOST_NAMED).join(", ") + (names.length > MOST_NAMED ? ` and ${count(names.length - MOST_NAMED)} more` : "");

/** `names` are all the sensors that the store has of the asset. */
export function sensorPanels(asset, names) {
  return [unwatchedPanel(asset, names), renamedPanel(asset)];
}

function unwatchedPanel(asset, names) {
  const explanation = missingAlarm(asset)?.explanation;
  const missing = explanation?.sensors ?? [];
  const unwatched = unwatchedSensors(asset);
  if (!missing.length && !unwatched.length) return null;
  const suggested = missing.filter(({ likely_new_name }) => likely_new_name);
  const choices = [...new Set([...missing.map(({ sensor }) => sensor), ...unwatched, ...(explanation?.lost_cover.new ?? []), ...names])];
  const mapButton = (sensor, new_name, label) => dialogButton(`${label} for ${sensor || asset.name}`, label, () => askForMapping(asset, choices, sensor, new_name));

  const missingItem = ({ sensor, description, likely_new_name }) =>
    item(sensor, [description && `${description}. `, "Missing.", likely_new_name && ` It may now be called ${likely_new_name}.`], [
      mapButton(sensor, likely_new_name, "Map new name"),
      actionButton("ignore_sensor", { asset: asset.name, sensor }, "Ignore"),
    ]);
  const unnamed = explanation ? explanation.lost_cover.missing - missing.length : 0;
  return panel(
    "Sensors that are not watched",
    suggested.length > 1
      ? dialogButton("Map all suggestions", `Map all ${count(suggested.length)} suggestions`, () => askForAll(asset, suggested))
      : !missing.length && mapButton("", "", "Map a renamed tag"),
    h(
      "ul.sensor-list",
      null,
      missing.map(missingItem),
      unnamed > 0 && h("li.detail", null, `${plural(unnamed, "more sensor")} missing. They are listed as these are dealt with.`),
      unwatched.length > 0 && h("li", { key: "unwatched" }, h("div", null, h("p", null, unwatched.join(", ")), h("p.detail", null, whyUnwatched(asset)))),
    ),
  );
}

const whyUnwatched = ({ commissioning: { model, frozen } }) =>
  model || frozen
    ? "The model has not learnt these, or their gap was accepted. An engineer can deploy one that watches a new sensor."
    : "The model has not learnt these, or their gap was accepted. A new sensor is watched after a warm-up of its own.";

function renamedPanel({ name, renamed_sensors }) {
  const undo = (sensor) => actionButton("unmap_sensor", { asset: name, sensor }, "Undo");
  const items = Object.entries(renamed_sensors).map(([sensor, new_name]) => item(sensor, `Its readings now come as ${new_name}.`, undo(sensor)));
  return items.length > 0 && panel("Renamed sensors", null, h("ul.sensor-list", null, items));
}

const item = (sensor, detail, buttons) =>
  h("li", { key: sensor }, h("div", null, h("b", null, breakable(sensor)), h("p.detail", null, detail)), h("div.buttons", null, buttons));

const dialogButton = (name, label, onclick) =>
  mayAct() && h("button", { key: "map", "aria-label": name, disabled: state.live.cannot_act !== null, onclick }, label);

function askForMapping(asset, choices, sensor, new_name) {
  const options = (chosen) => [h("option", { value: "" }, "Choose…"), choices.map((value) => h("option", { value, selected: value === chosen }, value))];
  const select = (name, chosen) => h("select", { name, required: true }, options(chosen));
  ask({ asset: asset.name, action: "map_sensor" }, "Map new name", [field("Old name", select("sensor", sensor)), field("New name", select("new_name", new_name))]);
}

function askForAll(asset, suggested) {
  const orders = suggested.map(({ sensor, likely_new_name }) => ({ asset: asset.name, action: "map_sensor", sensor, new_name: likely_new_name }));
  openDialog(
    `Map all suggestions: ${asset.name}`,
    h("p", null, "The suggestions go by values, names and order, and can be wrong. Check each pair. You can undo any of them on the asset's page."),
    h("ul.pairs", null, orders.map(({ sensor, new_name }) => h("li", null, h("b", null, breakable(sensor)), " is now called ", h("b", null, breakable(new_name))))),
    dialogButtons(h("button.primary", { onclick: () => sendNow(...orders) }, "Map all")),
  );
}
