// One sensor against another, with the healthy cloud behind the recent points, as in a power curve.

import { address } from "./api.js";
import { scatterChart } from "./diagnosis-charts.js";
import { h } from "./dom.js";
import { dated, plural } from "./format.js";
import { legendKey } from "./legend.js";
import { askForPeriod } from "./period-dialog.js";
import { periodParameters, refreshing } from "./period.js";
import { describedSensor, sensorTitle } from "./sensor-series.js";
import { route, setQuery } from "./state.js";
import { empty, notice, panel } from "./widgets.js";

const FRESH_MS = 15_000; // the healthy cloud is a month's, however short the shown period
const REACH = 50; // a point is drawn if it is within this many times the healthy cloud's width of it

export function scatterSource(query, period, { x, y }, onset_ms) {
  const healthy = { healthy_start_ms: query.healthy_from, healthy_end_ms: query.healthy_to };
  const url = address("api/diagnosis/scatter", { asset: query.name, ...periodParameters(period), x, y, onset_ms, ...healthy });
  return x && y && { url, ...refreshing(period, FRESH_MS) };
}

/** A drop-down of all the asset's sensors. */
export function sensorSelect(label, trends, chosen, onChoose) {
  const names = [...new Set([...trends.sensor_names, chosen])].filter(Boolean);
  const option = (name) => h("option", { value: name, selected: name === chosen }, sensorTitle(trends, name));
  return h("select", { key: label, "aria-label": label, oninput: (event) => onChoose(event.target.value) }, names.map(option));
}

export function scatterPanel(trends, { x, y }, scatter, error) {
  const title = "Against another sensor";
  if (trends.sensor_names.length < 2) return panel(title, null, empty("This takes two sensors with values."));
  const axes = h(
    "div.axes",
    null,
    sensorSelect("Sensor on the upright axis", trends, y, (name) => setQuery({ y: name })),
    "against",
    sensorSelect("Sensor on the level axis", trends, x, (name) => setQuery({ y, x: name })),
  );
  return panel(title, axes, notice(error && `This chart is not up to date: ${error}`), scatter && scatterFigure(trends, scatter));
}

const pointsOf = ({ times_ms, x, y, alarm }) => times_ms.map((ms, index) => ({ ms, x: x[index], y: y[index], alarm: alarm[index] }));

function scatterFigure(trends, scatter) {
  const { x, y } = scatter;
  const healthy = pointsOf(scatter.healthy);
  const recent = pointsOf(scatter.recent);
  const drawn = onScale(recent, healthy);
  const sensors = { x: describedSensor(trends, x), y: describedSensor(trends, y) };
  const chart = scatterChart(`${y} against ${x}`, scatter, { healthy, recent: drawn }, sensors);
  return [
    healthy.length || recent.length ? chart : empty("No reading has both sensors in these periods."),
    h(
      "ul.clouds",
      null,
      h("li", null, legendKey("recent", "Recent"), extent(scatter.recent), drawn.length < recent.length && ` Not drawn: ${plural(recent.length - drawn.length, "reading")} far off the scale.`),
      h("li", null, legendKey("healthy", "Healthy"), extent(scatter.healthy), scatter.gap && ` ${scatter.gap}`, healthyButtons(scatter.healthy)),
      h("li.legend", null, legendKey("alarm-point", "in alarm"), legendKey("last-point", "last")),
    ),
  ];
}

/**
 * Leaves out the points that would shrink the cloud to a dot, such as a totaliser's totals in a stop.
 * If all of those are in alarm, they are the fault itself, and stay.
 */
function onScale(points, healthy) {
  function isNear(axis) {
    const values = healthy.map((point) => point[axis]);
    const [least, most] = [Math.min(...values), Math.max(...values)];
    const reach = REACH * Math.max(most - least, Math.abs(most)) || Infinity;
    return (point) => point[axis] >= least - reach && point[axis] <= most + reach;
  }
  if (!healthy.length) return points;
  const [isNearInX, isNearInY] = [isNear("x"), isNear("y")];
  const { near = [], far = [] } = Object.groupBy(points, (point) => (isNearInX(point) && isNearInY(point) ? "near" : "far"));
  return far.every(({ alarm }) => alarm) ? points : near;
}

/** How many readings a cloud has, and from when. */
function extent({ start_ms, end_ms, times_ms }) {
  if (!times_ms.length) return `: none from ${dated(start_ms)} to ${dated(end_ms)}.`;
  return `: ${plural(times_ms.length, "reading")} from ${dated(times_ms[0])} to ${dated(times_ms.at(-1))}.`;
}

function healthyButtons({ start_ms, end_ms, times_ms }) {
  const onChoose = (healthy_from, healthy_to) => setQuery({ healthy_from, healthy_to });
  const ask = () => askForPeriod({ title: "When was the asset healthy?", submit: "Use", start_ms: times_ms[0] ?? start_ms, end_ms, onChoose });
  const isChosen = Boolean(route().query.healthy_from);
  return [h("button", { key: "change", onclick: ask }, "Healthy period…"), isChosen && h("button", { key: "undo", onclick: () => onChoose(null, null) }, "Use the default")];
}
