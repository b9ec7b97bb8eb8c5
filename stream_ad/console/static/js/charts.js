// What each chart shows. Plotly reads markup in its labels, so no name of an asset or a sensor is ever given to it,
// and a unit only through `asText`.
//
// A `frame` has `start_ms`, `end_ms` and the `source` of the data. It may have `onset_ms`, the `modes`, the ranges that are
// `alarmed` or `chosen`, each as [start, end], and `onDrag(start_ms, end_ms)`, which is told of a drag across the chart.

import { HOUR, exact, wallClock, withUnit, zone } from "./format.js";
import { canvas } from "./painting.js";
import { timeAxis } from "./time-axis.js";

const LOWEST_SCORE = 0.03; // where the logarithmic axis ends
const SHORTEST_GAP_MS = 90_000;
const MOST_STRETCHES = 100;
const FEW_POINTS = 3; // a line with no more points than this gets a dot at each
const LABEL_EM = 6; // the room that a label of the time axis needs
const AXIS_UNIT_LETTERS = 12; // what fits beside the lowest chart
const LIMIT_REACH = 3; // a limit is drawn if it is within this many times the values' range of them
export const WHEN = "<br>%{customdata}"; // under the pointer; Plotly's own heading there would be the axis's bare number

const darkTheme = matchMedia("(prefers-color-scheme: dark)");

/** A score against its limit, on a logarithmic axis, since a fault can be a thousand times over it. */
export const scoreChart = (label, frame, values, size) =>
  timeChart(label, size, frame, (colour) => {
    const top = Math.log10(Math.max(2, ...values)) * 1.1 + 0.15;
    const decades = Array.from({ length: Math.ceil(top) + 2 }, (_, index) => 10 ** (index - 1));
    const step = Math.ceil(decades.length / (size === "large" ? 7 : 4));
    const points = broken(frame, frame.times, values.map((value) => (value === null ? null : Math.max(value, LOWEST_SCORE))));
    const limit = { type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line: { color: colour("ink"), width: 1, dash: "dash" } };
    return {
      traces: [line(points, `score %{y:.3~g}${WHEN}`, colour("trace"), size === "large" ? 1.8 : 1.3)],
      yaxis: { type: "log", tickformat: "~g", range: [Math.log10(LOWEST_SCORE) - 0.05, top], tickvals: decades.filter((_, index) => (index - 1) % step === 0) },
      shapes: [{ ...limit, label: size === "large" ? { text: "limit", textposition: "start", yanchor: "bottom" } : {} }, ...(size === "large" ? modeStrip(frame, colour) : [])],
    };
  });

/** Along the foot of a chart, each stretch in one mode, with its name where there is room. */
const modeStrip = (frame, colour) =>
  frame.modes.slice(-MOST_STRETCHES).map(([start, end, mode]) => {
    const share = (end - start) / (frame.end_ms - frame.start_ms);
    const text = mode ? (share > 0.07 ? `mode ${mode}` : share > 0.015 ? `${mode}` : "") : share > 0.09 ? "not scored" : "";
    return {
      type: "rect", yref: "paper", y0: 0, y1: 0.09, x0: start, x1: end,
      fillcolor: colour(mode ? "sunken" : "surface"), line: { color: colour("edge"), width: 0.5 }, layer: "below", label: { text },
    };
  });

/** A sensor's actual values, with a band for each interval's extremes, against what was expected of it and its limits. */
export const sensorChart = (label, frame, sensor, size) =>
  timeChart(label, size, frame, (colour) => {
    const { trend, unit } = sensor;
    const reading = withUnit("%{y:,.7~g}", asText(unit));
    const series = (values) => broken(frame, trend.times_ms, values);
    const band = { x: [], y: [] };
    for (const [start, end] of stretches(trend.times_ms)) {
      const times = within(frame, trend.times_ms.slice(start, end));
      band.x.push(...times, ...times.toReversed(), null);
      band.y.push(...trend.highest.slice(start, end), ...trend.lowest.slice(start, end).reverse(), null);
    }
    return {
      traces: [
        { ...band, mode: "none", fill: "toself", fillcolor: colour("band"), hoverinfo: "skip" },
        line(series(trend.expected), `expected ${reading}`, colour("expected"), size === "small" ? 1.3 : 1.8, "dot"),
        line(series(trend.actual), `actual ${reading}${WHEN}`, colour(size === "small" ? "muted" : "trace"), size === "small" ? 1 : 1.4),
      ],
      yaxis: { exponentformat: "power", minexponent: 7, separatethousands: true, automargin: true, title: axisTitle(unit) },
      ...sensorLimits(sensor, colour),
    };
  });

/** A user's text, with every sign that Plotly would take for markup, a template or a formula spelt as its number. */
export const asText = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.codePointAt(0)};`);

export function axisTitle(unit) {
  const letters = [...unit];
  const shown = letters.length > AXIS_UNIT_LETTERS ? `${letters.slice(0, AXIS_UNIT_LETTERS - 1).join("")}…` : unit;
  return { text: asText(shown), standoff: 4 };
}

/** A named line for each limit, but for one so far off that it would flatten the trend. The caption gives both. */
function sensorLimits({ trend, high, low }, colour) {
  const values = [...trend.lowest, ...trend.highest, ...trend.expected].filter((value) => value !== null);
  const [least, most] = [Math.min(...values), Math.max(...values)];
  const reach = LIMIT_REACH * (most - least) || Infinity;
  const isNear = (limit) => limit >= least - reach && limit <= most + reach;
  const isPassed = (side, limit) => (side === "high" ? most > limit : least < limit);
  const drawn = Object.entries({ high, low }).filter(([side, limit]) => limit !== null && (isNear(limit) || isPassed(side, limit)));
  return {
    shapes: drawn.map(([, limit]) => ({ type: "line", xref: "paper", x0: 0, x1: 1, y0: limit, y1: limit, line: { color: colour("muted"), width: 1, dash: "dash" } })),
    // Unlike the label of a shape, an annotation gets room on the axis.
    annotations: drawn.map(([side, limit]) => (
      { text: `${side} ${exact(limit)}`, xref: "paper", x: 0, xanchor: "left", y: limit, yanchor: side === "high" ? "bottom" : "top", showarrow: false, borderpad: 0 }
    )),
  };
}

/** Alarms in each hour, against what one operator can handle. */
export const rateChart = (label, load, guides) =>
  timeChart(label, "large", { start_ms: load.hours[0][0], end_ms: load.hours.at(-1)[0] + HOUR, source: load }, (colour) => {
    const x = load.hours.map(([ms]) => ms);
    const y = load.hours.map(([, alarms]) => alarms);
    const most = guides.at(-1);
    const color = y.map((alarms) => colour(alarms > most ? "medium" : "bar"));
    const marker = { color, line: { color, width: y.map((alarms) => (alarms ? 1 : 0)) } }; // a month's bars are thinner than a pixel
    return {
      traces: [{ type: "bar", x, y, customdata: x.map(stamp), offset: HOUR / 18, width: (16 * HOUR) / 18, marker, hovertemplate: `%{y} alarms${WHEN}<extra></extra>` }],
      yaxis: { range: [0, Math.max(most, ...y) * 1.15] },
      shapes: guides.map((guide) => ({
        type: "line", xref: "paper", x0: 0, x1: 1, y0: guide, y1: guide,
        line: { color: colour("muted"), width: 1, dash: "dash" },
      })),
    };
  });

/** Plotly's trace for a line. A point with no neighbour would not show, so it gets a dot. */
export function line({ x, y }, hover, color, width, dash) {
  const alone = (index) => (y[index - 1] ?? null) === null && (y[index + 1] ?? null) === null;
  const few = y.filter((value) => value !== null).length <= FEW_POINTS;
  const size = y.map((value, index) => (value !== null && (few || alone(index)) ? 5 : 0));
  return {
    x,
    y,
    customdata: x.map(stamp),
    mode: size.some(Boolean) ? "lines+markers" : "lines",
    line: { color, width, dash },
    marker: { color, size, opacity: 1, line: { width: 0 } },
    cliponaxis: false,
    hovertemplate: `${hover}<extra></extra>`,
  };
}

const stamp = (ms) => (ms === null ? "" : wallClock(ms).join(" "));

/** Moves times into the frame's range, since the first interval can begin before it. */
const within = (frame, times) => times.map((ms) => Math.max(ms, frame.start_ms));

/** Index ranges between the silences in `times`, across which no line is drawn. */
function stretches(times) {
  const steps = times.slice(1).map((ms, index) => ms - times[index]);
  const longest = Math.max(SHORTEST_GAP_MS, 10 * steps.toSorted((a, b) => a - b)[steps.length >> 1]);
  const starts = [0, ...steps.flatMap((step, index) => (step > longest ? [index + 1] : []))];
  return starts.map((start, index) => [start, starts[index + 1] ?? times.length]);
}

/** The points of a line, with a break at each silence. */
export function broken(frame, times, values) {
  const parts = stretches(times);
  return {
    x: parts.flatMap(([start, end]) => [...within(frame, times.slice(start, end)), null]),
    y: parts.flatMap(([start, end]) => [...values.slice(start, end), null]),
  };
}

/** A chart over time. `describe(colour)` gives Plotly's `traces`, and any `yaxis`, `shapes` and `annotations`. */
export function timeChart(label, size, frame, describe) {
  function figure(element) {
    const style = getComputedStyle(element);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const { traces, ...details } = describe(colour);
    return [traces, layout(element, size, frame, colour, details)];
  }
  const look = [frame.onset_ms, frame.chosen, zone(frame.end_ms), darkTheme.matches].join();
  return canvas(`div.chart.${size}`, { key: `${label} ${size}`, role: "figure", "aria-label": label }, { source: frame.source, look, figure, onDrag: frame.onDrag });
}

function layout(element, size, frame, colour, { yaxis = {}, shapes = [], annotations = [] }) {
  const { fontFamily, fontSize } = getComputedStyle(element);
  const em = parseFloat(fontSize);
  const margin = { l: 4 * em, r: 2 * em, t: 0.5 * em, b: size === "tiny" ? 0.3 * em : 2.1 * em, pad: 0.3 * em };
  const labels = Math.max(3, (element.clientWidth - margin.l - margin.r) / (LABEL_EM * em));
  const upright = { yref: "paper", y0: 0, y1: 1 };
  const axis = { fixedrange: true, gridcolor: colour("grid"), zeroline: false };
  const alarmed = (frame.alarmed ?? []).map(([x0, x1]) => (
    { ...upright, type: "rect", x0, x1, fillcolor: colour("alarmed"), line: { width: 0 }, layer: "below" }
  ));
  const chosen = (frame.chosen ?? []).map(([x0, x1]) => (
    { ...upright, type: "rect", x0, x1, fillcolor: colour("band"), line: { color: colour("ink"), width: 1 }, layer: "below" }
  ));
  const onset = frame.onset_ms >= frame.start_ms && frame.onset_ms <= frame.end_ms && {
    ...upright, type: "line", x0: frame.onset_ms, x1: frame.onset_ms, line: { color: colour("ink"), width: 1.2 },
    label: size === "large" ? { text: "onset ", textposition: "end", textangle: 0, xanchor: "right", yanchor: "top" } : {},
  };
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin,
    font: { family: fontFamily, size: em, color: colour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: false,
    hovermode: "x unified",
    hoverlabel: { bgcolor: colour("surface"), font: { color: colour("ink") } },
    xaxis: {
      ...axis, ...timeAxis(frame.start_ms, frame.end_ms, labels),
      showgrid: false, showticklabels: size !== "tiny", tickangle: 0, unifiedhovertitle: { text: " " },
    },
    yaxis: { ...axis, nticks: 5, ...yaxis, title: { ...yaxis.title, font: { size: em } } },
    shapes: [...alarmed, ...chosen, ...shapes, onset].filter(Boolean),
    annotations,
  };
}
