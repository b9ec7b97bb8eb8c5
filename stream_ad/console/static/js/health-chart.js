// A sensor's deviation from its reference at each review, with its trend and where that leads.

import { asText, axisTitle, timeChart } from "./charts.js";
import { DAY, wallClock, withUnit } from "./format.js";
import { unitOf } from "./health-words.js";

const LATEST_REVIEWS = 6; // always fit the axis, though an anomaly stood
const STRAY_SHARE = 0.02; // of the others may lie beyond it at either end
const HEADROOM = 0.125; // of the range, on either side
const OFF_SPREADS = 1.5;

/** For each review, whether the sensor was off during an anomaly. The others have no part in it, and stay grey. */
export const offInAlarm = ({ alarm, spreads }) => alarm.map((stood, index) => stood && Math.abs(spreads[index]) >= OFF_SPREADS);

/** `end_ms` is that of the asset's last review, so that a sensor which has had none for long shows its gap. */
export function healthChart(sensor, end_ms, size) {
  const { outlook, reviews } = sensor;
  const { band, forecast, spread } = outlook;
  const frame = { start_ms: reviews.times_ms[0] - DAY, end_ms: Math.max(end_ms, band?.times_ms.at(-1) ?? 0) + DAY, source: sensor };
  return timeChart(`${outlook.name} against its reference`, size, frame, (colour) => {
    const range = valueRange(sensor);
    const held = (values) => values.map((value) => Math.min(Math.max(value, range[0]), range[1]));
    const across = (y0, y1) => ({ xref: "paper", x0: 0, x1: 1, y0, y1 });
    const upright = (x0, x1) => ({ yref: "paper", y0: 0, y1: 1, x0, x1: Math.min(x1, frame.end_ms) });
    const isDated = forecast?.outcome === "dated";
    const showsDates = isDated && forecast.earliest_ms < frame.end_ms;
    return {
      traces: [...(band ? trendTraces(band, held, colour) : []), reviewDots(sensor, held, colour)],
      yaxis: { range, automargin: true, exponentformat: "power", minexponent: 7, title: axisTitle(unitOf(outlook)) },
      shapes: [
        { ...across(-spread, spread), type: "rect", fillcolor: colour("grid"), line: { width: 0 }, layer: "below" },
        { ...across(0, 0), type: "line", line: { color: colour("expected"), width: 1.5, dash: "dot" }, layer: "below" },
        ...reviews.moves_ms.map((ms) => ({ ...upright(ms, ms), type: "line", line: { color: colour("ink"), width: 1 } })),
        isDated && {
          ...across(forecast.critical_deviation, forecast.critical_deviation), type: "line", line: { color: colour("ink"), width: 1, dash: "dash" },
          label: { text: "peaks reach the limit", textposition: "start", yanchor: "bottom" },
        },
        showsDates && {
          type: "line", x0: forecast.earliest_ms, x1: Math.min(forecast.latest_ms ?? Infinity, frame.end_ms),
          y0: forecast.critical_deviation, y1: forecast.critical_deviation, line: { color: colour("medium"), width: 5 },
        },
      ].filter(Boolean),
    };
  });
}

/** What the axis shows. A passing fault can be a hundred times the wear, and would flatten it. */
function valueRange({ outlook: { band, forecast, spread }, reviews: { deviation, alarm } }) {
  const calm = deviation.filter((_, index) => !alarm[index]).toSorted((a, b) => a - b);
  const strays = Math.floor(STRAY_SHARE * calm.length);
  const shown = [
    ...calm.slice(strays, calm.length - strays),
    ...deviation.slice(-LATEST_REVIEWS),
    ...(band?.likely ?? []),
    forecast?.critical_deviation ?? 0,
    -spread,
    spread,
  ];
  const [least, most] = [Math.min(...shown), Math.max(...shown)];
  const room = HEADROOM * (most - least);
  return [least - room, most + room];
}

const trendTraces = ({ times_ms, likely, least, most }, held, colour) => [
  { x: [...times_ms, ...times_ms.toReversed()], y: held([...most, ...least.toReversed()]), mode: "none", fill: "toself", fillcolor: colour("band"), hoverinfo: "skip" },
  { x: times_ms, y: likely, mode: "lines", line: { color: colour("trace"), width: 2 }, hoverinfo: "skip" },
];

/** A dot for each review. One beyond the axis is an arrow at its edge. */
function reviewDots({ outlook, reviews }, held, colour) {
  const y = held(reviews.deviation);
  const symbol = reviews.deviation.map((value, index) => (value === y[index] ? "circle" : value > y[index] ? "triangle-up" : "triangle-down"));
  return {
    x: reviews.times_ms,
    y,
    customdata: reviews.times_ms.map((ms, index) => [reviews.deviation[index], reviews.spreads[index], wallClock(ms).join(" ")]),
    mode: "markers",
    marker: { symbol, size: symbol.map((each) => (each === "circle" ? 4 : 8)), opacity: 1, line: { width: 0 }, color: offInAlarm(reviews).map((isOff) => colour(isOff ? "medium" : "bar")) },
    cliponaxis: false,
    hovertemplate: `${withUnit("%{customdata[0]:+,.3~g}", asText(unitOf(outlook)))}, %{customdata[1]:+.1f} spreads<br>%{customdata[2]}<extra></extra>`,
  };
}
