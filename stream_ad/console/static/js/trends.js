// An asset's trends: its score against the limit, each learner, and its sensors, the responsible ones first.

import { actionButton } from "./actions.js";
import { address } from "./api.js";
import { isAgainstReference } from "./asset-period.js";
import { scoreChart, sensorChart } from "./charts.js";
import { h } from "./dom.js";
import { dated, exact, quantities, score, time, withUnit, zone } from "./format.js";
import { legendKey } from "./legend.js";
import { breakable } from "./marks.js";
import { pausedLine, periodButtons, periodParameters, refreshing, zoomOnDrag } from "./period.js";
import { describedSensor, sensorTitle } from "./sensor-series.js";
import { empty, filter, panel } from "./widgets.js";

export const MOST_RESPONSIBLE = 6;
const LEARNERS = {
  t2: ["Hotelling T²", "levels and relations"],
  rcae: ["Autoencoder", "bent relations, and the shape of a cycle"],
  vmf: ["vMF", "change of direction"],
  relations: ["Relations", "curves from its whole life"],
  rhythm: ["Rhythm", "what is due, and for how long"],
  fleet: ["Fleet", "patterns of its class"],
};

export const responsible = (alarm) => alarm?.explanation.sensors.slice(0, MOST_RESPONSIBLE).map(({ sensor }) => sensor) ?? [];

export function trendSource(query, period, alarm) {
  const sensor = [...responsible(alarm), query.sensor];
  return { url: address("api/trends", { asset: query.name, ...periodParameters(period), sensor, angles: "first" }), ...refreshing(period) };
}

/** The `frame` for charts of an answer of `api/trends`. Dragging across one of them narrows `period`. */
export function trendFrame(trends, period, alarm) {
  const { start_ms, end_ms, scores } = trends;
  const marks = { onset_ms: alarm?.explanation.onset_ms, alarmed: alarmed(scores), modes: modes(scores) };
  return { start_ms, end_ms, source: trends, times: scores.times_ms, ...marks, onDrag: zoomOnDrag(period) };
}

/** The panels of charts. `values` are the period's last readings. Without `trends`, only the period's buttons show. */
export function trendPanels(asset, period, alarm, trends, values) {
  const scorePanel = (...content) => panel("Score", periodButtons(period), content, pausedLine(period));
  if (!trends) return h("div.scores", null, scorePanel());
  const { scores } = trends;
  const frame = trendFrame(trends, period, alarm);
  const isBlamed = ({ name }) => responsible(alarm).includes(name) && !asset.ignored_sensors.includes(name);
  const { blamed, others } = Object.groupBy(trends.sensors, (sensor) => (isBlamed(sensor) ? "blamed" : "others"));
  const readings = readingsIn(trends, values);
  const titled = (name) => sensorTitle(trends, name);
  const figure = (size) => ({ name }) => sensorFigure(asset, frame, describedSensor(trends, name), readings, size);
  const unseen = trends.sensor_names.length > trends.sensors.length;
  const picker = unseen && filter("sensor", "Another sensor", [["", "Another sensor…"], ...trends.sensor_names.map((name) => [name, titled(name)])]);
  const noScores = trends.sensors.some(({ trend }) => trend.times_ms.length) ? "Nothing was scored in this period." : "No reading in this period.";
  const range = h("span.until", null, `${dated(trends.start_ms)} to ${dated(trends.end_ms)}`);
  return [
    h(
      "div.scores",
      null,
      scorePanel(
        scores.times_ms.length ? scoreChart("The score against its limit", frame, scores.score, "large") : empty(noScores),
        h("p.legend", null, legendKey("limit", "limit"), legendKey("alarmed", "in alarm"), frame.onset_ms != null && legendKey("onset", "onset"), range),
      ),
      panel("Learners", "× limit", learners(frame, scores, alarm, values)),
    ),
    blamed && panel("Responsible sensors", legend(trends, readings), isAgainstReference(alarm) && lastingNote(), h("div.sensors.blamed", null, blamed.map(figure("medium")))),
    others && panel(blamed ? "Other sensors" : "Sensors", [legend(trends, readings), picker], h("div.sensors", null, others.map(figure("small")))),
    asset.ignored_sensors.length > 0 &&
      panel("Ignored sensors", null, h("ul.ignored", null, asset.ignored_sensors.map((name) => h("li", { key: name }, titled(name), actionButton("watch_sensor", { asset: asset.name, sensor: name }))))),
  ];
}

/** {bySensor, newest_ms}: the last values that lie in the shown period. */
function readingsIn({ start_ms }, values) {
  const shown = Object.entries(values?.sensors ?? {}).filter(([, { time_ms }]) => time_ms >= start_ms);
  return { bySensor: new Map(shown), newest_ms: Math.max(0, ...shown.map(([, { time_ms }]) => time_ms)) };
}

function legend({ end_ms, described }, { newest_ms }) {
  const limits = Object.values(described).some(({ high, low }) => high !== null || low !== null) && legendKey("sensor-limit", "high or low limit");
  const keys = [legendKey("actual", "actual"), legendKey("expected", "expected"), legendKey("tolerance", "tolerance"), limits];
  return h("span.legend", null, keys, newest_ms ? `figures at ${time(newest_ms)}` : `times in ${zone(end_ms)}`);
}

export const lastingNote = () =>
  h("p.lasting", null, "A lasting change is measured against the asset as it was commissioned. The expected values here may have learnt it, and the score may be under its limit.");

function learners(frame, scores, alarm, values) {
  const order = Object.keys(LEARNERS);
  const figures = Object.entries(scores.learners).sort(([a], [b]) => order.indexOf(a) - order.indexOf(b)).map(([name, trend]) => {
    const [label, purpose] = LEARNERS[name] ?? [name];
    const agrees = alarm?.kind === "anomaly" && alarm.explanation.learners.includes(name);
    const last = h("span.values", null, h("b", null, score(values?.learners[name] ?? null)));
    return h(
      "figure",
      { key: name },
      h("figcaption", null, h("b", null, label), h("span.detail", null, purpose), agrees && h("span.tag", null, "agrees"), last),
      scoreChart(`The score of ${label}`, frame, trend, "tiny"),
    );
  });
  return figures.length ? h("div.learners", null, figures) : empty("No learner has a score in this period.");
}

/** What a sensor's caption says under its name. */
export function aboutSensor({ description, unit, low, high, changed, totaliser }) {
  const limits = Object.entries({ low, high }).filter(([, limit]) => limit !== null);
  const spelt = limits.map(([side, limit]) => `${side}\u00a0${withUnit(exact(limit), unit)}`);
  return [description, ...spelt, changed && "limits changed in this period", totaliser && "its rise from one reading to the next"].filter(Boolean).join(" · ");
}

function sensorFigure(asset, frame, sensor, readings, size) {
  const { name, trend, unit } = sensor;
  const about = aboutSensor(sensor);
  const ignored = asset.ignored_sensors.includes(name);
  return h(
    "figure",
    { key: name },
    h(
      "figcaption",
      null,
      h("b.name", null, breakable(name)),
      ignored ? h("span.tag", null, "ignored") : actionButton("ignore_sensor", { asset: asset.name, sensor: name }, "Ignore"),
      lastReading(readings.bySensor.get(name), readings.newest_ms, unit),
      about && h("span.description", null, about),
    ),
    trend.times_ms.length ? sensorChart(`Actual and expected values of ${name}`, frame, sensor, size) : empty("No value in this period."),
  );
}

/** A sensor's last reading. If it is older than the other sensors', it says so, or it would pass for a current one. */
function lastReading(reading, newest_ms, unit) {
  if (!reading) return h("span.values", null, h("b", null, "–"));
  const [actual, expected] = quantities(reading.actual, reading.expected);
  return h("span.values", null, h("b", null, withUnit(actual, unit)), expected && ` expected ${expected}`, reading.time_ms < newest_ms && ` at ${time(reading.time_ms)}`);
}

/** [start, end, value] for each unbroken run of one value. */
function runs(times, values) {
  const found = [];
  values.forEach((value, index) => {
    if (value !== values[index - 1]) found.push([times[index], null, value]);
    found.at(-1)[1] = times[index + 1] ?? times[index];
  });
  return found;
}

const alarmed = ({ times_ms, alarm }) => runs(times_ms, alarm).filter(([, , active]) => active);

/** The runs of each operating mode, where 0 means no mode. An asset that kept to its first mode has none to show. */
const modes = ({ times_ms, mode }) => (mode.some((each) => each !== 1) ? runs(times_ms, mode) : []);
