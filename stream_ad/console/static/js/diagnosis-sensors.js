// The sensors of the view "Diagnose": choosing them, and for each its trend with the residual beneath.

import { sensorChart } from "./charts.js";
import { residualChart } from "./diagnosis-charts.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { legendKey } from "./legend.js";
import { breakable } from "./marks.js";
import { describedSensor, sensorTitle } from "./sensor-series.js";
import { route, setQuery } from "./state.js";
import { aboutSensor } from "./trends.js";
import { empty, panel, searchBox } from "./widgets.js";

const MOST_CHOSEN = 12;
const MOST_OFFERED = 16; // besides the chosen ones; a search finds the rest

/** The sensors that the address names, as a list in JSON since a name may have any sign; else the responsible ones. */
export function chosenSensors(query, responsible) {
  try {
    const names = JSON.parse(query.sensors).filter((name) => typeof name === "string");
    return names.length ? names.slice(0, MOST_CHOSEN) : responsible;
  } catch {
    return responsible;
  }
}

/** The panel of sensors. `chosen` can be ahead of `trends`, and is empty where the server has suggested them. */
export function sensorsPanel(trends, frame, chosen, responsible) {
  const charted = trends.sensors.map(({ name }) => describedSensor(trends, name));
  const pressed = chosen.length ? chosen : charted.map(({ name }) => name);
  if (!pressed.length) return panel("Sensors", null, empty("No sensor has a value in this period."));
  return panel(
    "Sensors",
    searchBox("Find a sensor"),
    chooser(trends, pressed, responsible),
    h("div.sensors.diagnosed", null, charted.map((sensor) => sensorFigure(sensor, withItsAlarms(frame, trends, sensor), responsible))),
    h("p.legend", null, legendKey("actual", "actual"), legendKey("extremes", "its extremes"), legendKey("expected", "expected"), legendKey("tolerance", "tolerance")),
  );
}

function chooser(trends, pressed, responsible) {
  const wanted = (route().query.search ?? "").trim().toLowerCase();
  const all = [...new Set([...responsible, ...trends.sensor_names, ...pressed])];
  const matching = all.filter((name) => sensorTitle(trends, name).toLowerCase().includes(wanted));
  const offered = new Set([...pressed, ...matching.slice(0, MOST_OFFERED)]);
  const unoffered = matching.filter((name) => !offered.has(name)).length;
  const isFull = pressed.length >= MOST_CHOSEN;
  function choice(name) {
    const isPressed = pressed.includes(name);
    const after = isPressed ? pressed.filter((each) => each !== name) : [...pressed, name];
    const disabled = isPressed ? pressed.length === 1 : isFull;
    const onclick = () => setQuery({ sensors: JSON.stringify(after) });
    return h("button", { key: name, title: sensorTitle(trends, name), "aria-pressed": String(isPressed), disabled, onclick }, h("span", null, name));
  }
  const remarks = [
    unoffered > 0 && `${count(unoffered)} more: search by name or description.`,
    isFull && `${MOST_CHOSEN} sensors can be shown at once.`,
    !matching.length && "No sensor matches. A state that is text has no trend of its own, and shows as the mode under the score.",
  ];
  const choices = all.filter((name) => offered.has(name)).map(choice);
  return h("div.sensor-choices", { role: "group", "aria-label": "Shown sensors" }, choices, h("span.detail", { role: "status" }, remarks.filter(Boolean).join(" ")));
}

/** The frame, with the onsets of the alarms that named a sensor. Its anomalies are shaded already, but no other kind. */
function withItsAlarms(frame, { alarms }, { name }) {
  const its = alarms.spans.filter(({ sensors }) => sensors.includes(name));
  const others = its.filter(({ kind }) => kind !== "anomaly").map(({ onset_ms, cleared_ms }) => [onset_ms, cleared_ms ?? frame.end_ms]);
  return { ...frame, onsets: its.map(({ onset_ms }) => onset_ms), alarmed: [...frame.alarmed, ...others] };
}

function sensorFigure(sensor, frame, responsible) {
  const { name, trend } = sensor;
  const tags = [responsible.includes(name) && "responsible", ...["input", "angle", "state", "totaliser"].filter((role) => sensor[role])];
  const about = aboutSensor(sensor);
  const caption = h(
    "figcaption",
    null,
    h("b.name", null, breakable(name)),
    tags.map((tag) => tag && h("span.tag", null, tag)),
    h("button", { "aria-label": `Compare ${name}`, onclick: () => compare(name) }, "Compare"),
    about && h("span.description", null, about),
  );
  if (!trend.times_ms.length) return h("figure", { key: name }, caption, empty("No value in this period."));
  return h("figure", { key: name }, caption, sensorChart(`Actual and expected values of ${name}`, frame, sensor, "medium"), residual(sensor, frame));
}

function residual(sensor, frame) {
  if (sensor.trend.residual.every((each) => each === null)) {
    return h("p.residual", null, sensor.state ? "A state chooses the mode, so nothing is expected of it." : "No residual: this sensor was not watched in this period.");
  }
  const isBandless = sensor.trend.tolerance.every((each) => each === null);
  const words = ["Residual", sensor.angle && ", the shorter way round", isBandless && ". Its tolerance is not known yet."];
  return [h("p.residual", null, words), residualChart(`The residual of ${sensor.name}`, frame, sensor)];
}

function compare(name) {
  setQuery({ y: name, x: null });
  document.querySelector(".comparisons").scrollIntoView();
}
