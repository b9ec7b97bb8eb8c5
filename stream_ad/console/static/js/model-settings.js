// An asset's settings and sensors as they are in force, and an engineer's dialogs that change them.

import { mayEngineer } from "./actions.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { breakable } from "./marks.js";
import { caution, shortened } from "./model-card.js";
import { askReason, engineersButton } from "./model-commands.js";
import { editsIn, helpText, keyOf, nested, settingField, valueInWords } from "./setting-fields.js";
import { route, setQuery } from "./state.js";
import { empty, panel, table } from "./widgets.js";

const ALWAYS_SHOWN = ["false_alarms_per_month", "limit_factor", "off_when", "inputs", "frozen"];
const SOURCES = { default: "Default", configuration: "Configuration", model: "Deployed model", live: "Changed live", producer: "Producer" };
const SENSOR_COLUMNS = { description: "Description", unit: "Unit", low: "Low", high: "High", valid: "Valid", least_change: "Least change" };
const FREEZING = "A frozen model learns nothing more. Freeze only one that has seen every season, or it will soon be in alarm for good.";
const NOTHING_EDITED = "Nothing has been changed.";

const restartsLearning = () =>
  caution("This restarts learning: a new model is learnt from a whole warm-up, and the present one watches until then. Make sure that the asset is healthy now.");

export function settingsPanel(asset, { settings }) {
  const all = Boolean(route().query.all_settings);
  const shown = settings.filter((each) => all || !each.is_default || each.source === "live" || ALWAYS_SHOWN.includes(keyOf(each)));
  const toggle = h("button", { key: "all", onclick: () => setQuery({ all_settings: all ? null : 1 }) }, all ? "Show fewer" : `Show all ${count(settings.length)}`);
  const columns = ["Setting", "Value", "Comes from", mayEngineer() && ""].filter((column) => column !== false);
  return panel("Settings", toggle, table("model-table.settings", columns, shown.map((setting) => settingRow(asset, setting))));
}

function settingRow(asset, setting) {
  const key = keyOf(setting);
  const change = setting.locked ? h("span.detail", null, setting.locked) : engineersButton("Change…", () => askSetting(asset, setting), { name: `Change ${key}` });
  return h(
    "tr",
    { key },
    h("td.about", null, h("code", null, key), h("p.detail", null, helpText(setting.help))),
    h("td.typed", null, h(setting.is_default ? "span" : "b", null, valueInWords(setting.value))),
    h("td.typed", null, SOURCES[setting.source], setting.table && h("p.detail", null, setting.table)),
    mayEngineer() && h("td.does", null, change),
  );
}

function askSetting(asset, setting) {
  const field = settingField(setting, setting.value);
  askReason({
    title: `Change a setting of ${asset}`,
    content: [
      field.element,
      setting.restarts_learning ? restartsLearning() : h("p", null, "It holds from the asset's next reading, and learning goes on as it is."),
      keyOf(setting) === "frozen" && !setting.value && caution(FREEZING),
    ],
    submit: setting.restarts_learning ? "Change, and learn again" : "Change",
    path: "settings",
    body() {
      if (!field.isEdited()) return NOTHING_EDITED;
      if (field.read() === null && setting.source !== "live") return "It cannot be left empty.";
      return { asset, settings: nested(editsIn([field])) };
    },
  });
}

export function sensorsPanel(asset, { sensors, sensor_fields }) {
  if (!sensors.length) return panel("Sensors", null, empty("No sensor of this asset is stored yet."));
  const [shown, showAll] = shortened(sensors, "all_sensors");
  const columns = ["Sensor", ...Object.values(SENSOR_COLUMNS), "Comes from", mayEngineer() && ""].filter((column) => column !== false);
  return panel("Sensors", showAll, table("model-table.described", columns, shown.map((sensor) => sensorRow(asset, sensor, sensor_fields))));
}

function sensorRow(asset, sensor, fields) {
  const { name, values, sources } = sensor;
  const cell = (key) => h("td.typed", null, key in values && (key === "valid" ? values.valid.join(" to ") : values[key]));
  const bySource = [...Map.groupBy(Object.keys(sources), (key) => sources[key])];
  const source = ([from, keys]) => h("p", null, SOURCES[from], bySource.length > 1 && h("span.detail", null, ` ${keys.join(", ")}`));
  return h(
    "tr",
    { key: name },
    h("td.about", null, h("b.name", null, breakable(name))),
    Object.keys(SENSOR_COLUMNS).map(cell),
    h("td", null, bySource.map(source)),
    mayEngineer() && h("td.does", null, engineersButton("Change…", () => askSensor(asset, sensor, fields), { name: `Change sensor ${name}` })),
  );
}

function askSensor(asset, { name, values, sources }, described) {
  const fields = described.map((setting) => settingField(setting, values[keyOf(setting)]));
  askReason({
    title: `Change ${name} of ${asset}`,
    content: [
      h("div.field-grid", null, fields.map(({ element }) => element)),
      h("p", null, "They hold from the asset's next reading, and learning goes on as it is. Emptying a number that was changed live takes that change back."),
    ],
    submit: "Change",
    path: "settings",
    body() {
      const edits = editsIn(fields);
      const [stays] = edits.find(([[key], value]) => value === null && sources[key] !== "live") ?? [];
      if (stays) return `${stays} comes from the ${SOURCES[sources[stays]].toLowerCase()}, so here it can be given another value, but not be removed.`;
      return edits.length ? { asset, settings: nested(edits.map(([path, value]) => [["sensors", name, ...path], value])) } : NOTHING_EDITED;
    },
  });
}

/** Nothing for an asset whose settings nobody has changed. */
export function changesPanel(asset, { changes }) {
  if (!changes.length) return null;
  const [shown, showAll] = shortened(changes, "all_changes");
  const columns = ["Setting", "Now", "Without the change", mayEngineer() && ""].filter((column) => column !== false);
  return panel("Changed live", showAll, table("model-table.changes", columns, shown.map((change) => changeRow(asset, change))));
}

function changeRow(asset, change) {
  const key = keyOf(change);
  const takeBack = change.locked ? h("span.detail", null, change.locked) : engineersButton("Take back…", () => askToTakeBack(asset, change), { name: `Take back ${key}` });
  return h(
    "tr",
    { key: JSON.stringify(change.path) },
    h("td.about", null, h("code", null, key)),
    h("td.typed", null, h("b", null, valueInWords(change.value))),
    h("td.typed", null, valueInWords(change.otherwise)),
    mayEngineer() && h("td.does", null, takeBack),
  );
}

function askToTakeBack(asset, change) {
  const effect = h("p", null, h("code", null, keyOf(change)), ` is ${valueInWords(change.value)}, and becomes ${valueInWords(change.otherwise)} again.`);
  askReason({
    title: `Take back a change of ${asset}`,
    content: [effect, change.restarts_learning && restartsLearning()],
    submit: change.restarts_learning ? "Take back, and learn again" : "Take back",
    path: "settings",
    body: () => ({ asset, settings: nested([[change.path, null]]) }),
  });
}
