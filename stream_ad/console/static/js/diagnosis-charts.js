// The charts that only the view "Diagnose" has: a residual, one sensor against another, and a sensor on several assets.

import { WHEN, area, asText, broken, line, plainChart, stamp, timeChart, valueAxis } from "./charts.js";
import { withUnit } from "./format.js";
import { crossesSeam, drawnSeries } from "./sensor-series.js";

const NAME_LETTERS = 30; // what fits along an axis, or under the pointer

/** A name for Plotly. A long one keeps its end, which is where the names of one plant differ. */
function shortName(name) {
  const letters = [...name];
  return asText(letters.length > NAME_LETTERS ? `…${letters.slice(-NAME_LETTERS).join("")}` : name);
}

function namedAxis({ name, unit }) {
  const { title, ...axis } = valueAxis(unit);
  return { ...axis, nticks: 7, title: { ...title, text: [shortName(name), title.text].filter(Boolean).join(", ") } };
}

const figureOf = (axis, unit) => withUnit(`%{${axis}:,.5~g}`, asText(unit));

/** Actual less expected, within the tolerance band laid around zero. */
export const residualChart = (label, frame, sensor) =>
  timeChart(label, "small", frame, (colour) => {
    const { times, residual, tolerance } = drawnSeries(sensor);
    const below = tolerance.map((each) => (each === null ? null : -each));
    const points = broken(frame, times, residual, sensor.angle && crossesSeam);
    return {
      traces: [area(frame, times, below, tolerance, colour("tolerance")), line(points, `residual ${figureOf("y", sensor.unit)}${WHEN}`, colour("trace"), 1.2)],
      yaxis: { ...valueAxis(sensor.unit), rangemode: "tozero", zeroline: true, zerolinecolor: colour("expected") },
    };
  });

/** A sensor on several assets, each as {asset, unit, times, values}. The first stands out, and `raised` a little. */
export const peersChart = (label, frame, [own, ...peers], { angle, raised, look }) =>
  timeChart(label, "square", { ...frame, look: [look, raised] }, (colour) => {
    function trace({ asset, unit, times, values }, color, width, more = "") {
      return line(broken(frame, times, values, angle && crossesSeam), `${shortName(asset)} ${figureOf("y", unit)}${more}`, color, width);
    }
    const peerTrace = (peer) => (peer.asset === raised ? trace(peer, colour("expected"), 2) : trace(peer, colour("cloud"), 1.1));
    const raisedLast = peers.toSorted((a, b) => (a.asset === raised) - (b.asset === raised));
    return { traces: [...raisedLast.map(peerTrace), trace(own, colour("ink"), 2, WHEN)], yaxis: valueAxis(own.unit) };
  });

/** Recent readings of `sensors.y` against `sensors.x`, over the healthy ones. Each cloud is a list of {ms, x, y, alarm}. */
export const scatterChart = (label, source, { healthy, recent }, sensors) =>
  plainChart(label, "square", { source, look: [sensors.x.unit, sensors.y.unit] }, (colour) => {
    const dots = (points, name, marker) => ({
      x: points.map(({ x }) => x),
      y: points.map(({ y }) => y),
      customdata: points.map(({ ms }) => stamp(ms)),
      mode: "markers",
      marker,
      hovertemplate: `${name}: ${figureOf("y", sensors.y.unit)} at ${figureOf("x", sensors.x.unit)}${WHEN}<extra></extra>`,
    });
    return {
      traces: [
        dots(healthy, "healthy", { color: colour("cloud"), size: 6, opacity: 0.45 }),
        dots(recent.filter(({ alarm }) => !alarm), "recent", { color: colour("trace"), size: 4 }),
        dots(recent.filter(({ alarm }) => alarm), "in alarm", { color: colour("medium"), size: 7, symbol: "diamond" }),
        dots(recent.slice(-1), "last", { color: colour("ink"), size: 14, symbol: "circle-open", line: { width: 1.5 } }),
      ],
      xaxis: namedAxis(sensors.x),
      yaxis: namedAxis(sensors.y),
    };
  });
