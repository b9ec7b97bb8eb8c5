// What each chart shows. Plotly reads markup in its labels, so a name or a unit is given to it only through `asText`.
//
// A `frame` has `start_ms`, `end_ms` and the `source` of the data. It may have `onset_ms`, the `modes`, the ranges that are
// `alarmed` or `chosen`, each as [start, end], further `onsets`, and `onDrag(start_ms, end_ms)`, which is told of a drag
// across the chart. A chart is drawn anew when its frame has another `source`, or another `look`.

import { HOUR, exact, wallClock, withUnit } from "./format.js";
import { canvas } from "./painting.js";
import { crossesSeam, drawnSeries } from "./sensor-series.js";
import { preference } from "./state.js";
import { timeAxis } from "./time-axis.js";

const LOWEST_SCORE = 0.03; // where the logarithmic axis ends
const SHORTEST_GAP_MS = 90_000;
const MOST_STRETCHES = 100;
const MOST_ONSETS = 200;
const FEW_POINTS = 3; // a line with no more points than this gets a dot at each
const LABEL_EM = 6; // the room that a label of the time axis needs
const RIGHT_MARGIN_EM = 2;
const NARROWEST_ALARM_EM = 0.25; // or an hour's alarm would not show in a year
const AXIS_UNIT_LETTERS = 12; // what fits beside the lowest chart
const LIMIT_REACH = 3; // a limit is drawn if it is within this many times the values' range of them
export const WHEN = "<br>%{customdata}"; // under the pointer; Plotly's own heading there would be the axis's bare number

const darkTheme = matchMedia("(prefers-color-scheme: dark)");

/** A score against its limit, on a logarithmic axis, since a fault can be a thousand times over it. */
export const scoreChart = (label, frame, values, size) =>
  timeChart(label, size, frame, (colour, plotWidthEm) => {
    const top = Math.log10(Math.max(2, ...values)) * 1.1 + 0.15;
    const decades = Array.from({ length: Math.ceil(top) + 2 }, (_, index) => 10 ** (index - 1));
    const step = Math.ceil(decades.length / (size === "large" ? 7 : 4));
    const points = broken(frame, frame.times, values.map((value) => (value === null ? null : Math.max(value, LOWEST_SCORE))));
    const limit = { type: "line", xref: "paper", x0: 0, x1: 1, y0: 1, y1: 1, line: { color: colour("ink"), width: 1, dash: "dash" } };
    return {
      traces: [line(points, `score %{y:.3~g}${WHEN}`, colour("trace"), size === "large" ? 1.8 : 1.3)],
      yaxis: { type: "log", tickformat: "~g", range: [Math.log10(LOWEST_SCORE) - 0.05, top], tickvals: decades.filter((_, index) => (index - 1) % step === 0) },
      shapes: [{ ...limit, label: size === "large" ? { text: "limit", textposition: "start", yanchor: "bottom" } : {} }, ...(size === "large" ? modeStrip(frame, colour, plotWidthEm) : [])],
    };
  });

/** Along the foot of a chart, each stretch in one mode, with its name where there is room. */
const modeStrip = (frame, colour, plotWidthEm) =>
  frame.modes.slice(-MOST_STRETCHES).map(([start, end, mode]) => {
    const widthEm = (plotWidthEm * (end - start)) / (frame.end_ms - frame.start_ms);
    const text = mode ? (widthEm > 4.5 ? `mode ${mode}` : widthEm > 1 ? `${mode}` : "") : widthEm > 5.5 ? "not scored" : "";
    return {
      type: "rect", yref: "paper", y0: 0, y1: 0.09, x0: start, x1: end,
      fillcolor: colour(mode ? "sunken" : "surface"), line: { color: colour("edge"), width: 0.5 }, layer: "below", label: { text },
    };
  });

/** A sensor's actual values and their extremes, against what was expected of it, its tolerance and its limits. */
export const sensorChart = (label, frame, sensor, size) =>
  timeChart(label, size, frame, (colour) => {
    const series = drawnSeries(sensor);
    const { times, actual, expected, lowest, highest, tolerance } = series;
    const reading = withUnit("%{y:,.7~g}", asText(sensor.unit));
    const isCut = sensor.angle && crossesSeam;
    const edge = (side) => expected.map((value, index) => (value === null || tolerance[index] === null ? null : value + side * tolerance[index]));
    const actualLine = line(broken(frame, times, actual, isCut), `actual ${reading}${WHEN}`, colour(size === "small" ? "muted" : "trace"), size === "small" ? 1 : 1.4);
    if (sensor.state) actualLine.line.shape = "hv";
    return {
      traces: [
        area(frame, times, lowest, sensor.state ? [] : highest, colour("band")),
        area(frame, times, edge(-1), edge(1), colour("tolerance"), isCut),
        line(broken(frame, times, expected, isCut), `expected ${reading}`, colour("expected"), size === "small" ? 1.3 : 1.8, "dot"),
        actualLine,
      ],
      yaxis: valueAxis(sensor.unit),
      ...sensorLimits(sensor, [...lowest, ...highest, ...actual, ...expected], colour),
    };
  });

/** Plotly's axis for a sensor's values. */
export const valueAxis = (unit) => ({ exponentformat: "power", minexponent: 7, separatethousands: true, automargin: true, title: axisTitle(unit) });

/** A user's text, with every sign that Plotly would take for markup, a template or a formula spelt as its number. */
export const asText = (text) => text.replace(/[&<>%$]/g, (sign) => `&#${sign.codePointAt(0)};`);

export function axisTitle(unit) {
  const letters = [...unit];
  const shown = letters.length > AXIS_UNIT_LETTERS ? `${letters.slice(0, AXIS_UNIT_LETTERS - 1).join("")}…` : unit;
  return { text: asText(shown), standoff: 4 };
}

/** A named line for each limit, but for one so far off that it would flatten the trend. The caption gives both. */
function sensorLimits({ high, low }, drawnValues, colour) {
  const values = drawnValues.filter((value) => value !== null);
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

export const stamp = (ms) => (ms === null ? "" : wallClock(ms).join(" "));

/** Moves times into the frame's range, since the first interval can begin before it. */
const within = (frame, times) => times.map((ms) => Math.max(ms, frame.start_ms));

/** The longest step between two of `times` that is no silence: a few usual ones, or more where steps are uneven. */
function longestStep(times) {
  const steps = times.slice(1).map((ms, index) => ms - times[index]).sort((a, b) => a - b);
  const usual = steps[steps.length >> 1];
  const long = steps[Math.floor(0.9 * steps.length)];
  return Math.max(SHORTEST_GAP_MS, Math.min(10 * usual, Math.max(2.5 * usual, 2 * long)));
}

/** Index ranges between the silences in `times`, and the places where `endsBefore(index)`. No line is drawn across. */
function stretches(times, endsBefore) {
  const longest = longestStep(times);
  const starts = [...times.keys()].filter((index) => !index || times[index] - times[index - 1] > longest || endsBefore(index));
  return starts.map((start, index) => [start, starts[index + 1] ?? times.length]);
}

/** The points of a line, with a break at each silence, and between two values for which `isCut`. */
export function broken(frame, times, values, isCut) {
  const parts = stretches(times, (index) => isCut && isCut(values[index - 1], values[index]));
  return {
    x: parts.flatMap(([start, end]) => [...within(frame, times.slice(start, end)), null]),
    y: parts.flatMap(([start, end]) => [...values.slice(start, end), null]),
  };
}

/** Plotly's trace for a band between two edges. It breaks where a line would, and wherever an edge has no value. */
export function area(frame, times, lower, upper, fillcolor, isCut) {
  const isKnown = (index) => Number.isFinite(lower[index]) && Number.isFinite(upper[index]);
  const endsBefore = (index) => !isKnown(index) || !isKnown(index - 1) || (isCut && isCut(lower[index - 1], lower[index]));
  const outline = { x: [], y: [] };
  for (const [start, end] of stretches(times, endsBefore).filter(([start]) => isKnown(start))) {
    const along = within(frame, times.slice(start, end));
    outline.x.push(...along, ...along.toReversed(), null);
    outline.y.push(...upper.slice(start, end), ...lower.slice(start, end).reverse(), null);
  }
  return { ...outline, mode: "none", fill: "toself", fillcolor, hoverinfo: "skip" };
}

/** A chart over time. `describe(colour, plotWidthEm)` gives Plotly's `traces`, and any `yaxis`, `shapes` and `annotations`. */
export function timeChart(label, size, frame, describe) {
  const look = [frame.onset_ms, frame.chosen, frame.look];
  return plainChart(label, size, { ...frame, look }, (colour, plotWidthEm) => {
    const { shapes = [], ...details } = describe(colour, plotWidthEm);
    const ticks = timeAxis(frame.start_ms, frame.end_ms, Math.max(3, plotWidthEm / LABEL_EM));
    const xaxis = { ...ticks, showgrid: false, showticklabels: size !== "tiny", tickangle: 0, unifiedhovertitle: { text: " " } };
    return { ...details, xaxis, hovermode: "x unified", shapes: [...ranges(frame, colour, plotWidthEm), ...shapes, ...onsets(frame, size, colour)] };
  });
}

const UPRIGHT = { yref: "paper", y0: 0, y1: 1 };

function ranges({ start_ms, end_ms, alarmed = [], chosen = [] }, colour, plotWidthEm) {
  const narrowestMs = ((end_ms - start_ms) * NARROWEST_ALARM_EM) / plotWidthEm;
  const widened = ([start, end]) => [Math.min(start, end - narrowestMs), end];
  const shade = (look) => ([x0, x1]) => ({ ...UPRIGHT, type: "rect", x0, x1, layer: "below", ...look });
  return [
    ...alarmed.map(widened).map(shade({ fillcolor: colour("alarmed"), line: { width: 0 } })),
    ...chosen.map(shade({ fillcolor: colour("band"), line: { color: colour("ink"), width: 1 } })),
  ];
}

/** A line at the onset of the alarm that is explained, and a short one along the top for each other. */
function onsets({ start_ms, end_ms, onset_ms, onsets: others = [] }, size, colour) {
  const isShown = (ms) => ms >= start_ms && ms <= end_ms;
  const mark = (ms) => ({ ...UPRIGHT, type: "line", x0: ms, x1: ms, line: { color: colour("ink"), width: 1.2 } });
  const label = size === "large" ? { text: "onset ", textposition: "end", textangle: 0, xanchor: "right", yanchor: "top" } : {};
  const ticks = others.filter(isShown).slice(-MOST_ONSETS).map((ms) => ({ ...mark(ms), y0: 0.92 }));
  return isShown(onset_ms ?? NaN) ? [...ticks, { ...mark(onset_ms), label }] : ticks;
}

/** Any chart, in the page's colours and type. `describe(colour, plotWidthEm)` gives Plotly's `traces`, and its own layout. */
export function plainChart(label, size, { source, look, onDrag }, describe) {
  function figure(element) {
    const style = getComputedStyle(element);
    const colour = (name) => style.getPropertyValue(`--${name}`);
    const plotWidthEm = element.clientWidth / parseFloat(style.fontSize) - leftMarginEm(style) - RIGHT_MARGIN_EM;
    const { traces, ...details } = describe(colour, plotWidthEm);
    return [traces, layout(element, size, colour, details)];
  }
  const seen = [look, preference("utc"), darkTheme.matches].join();
  return canvas(`div.chart.${size}`, { key: `${label} ${size}`, role: "figure", "aria-label": label }, { source, look: seen, figure, onDrag });
}

/** The least room beside a plot. A style sheet gives more to charts whose time axes must line up. */
const leftMarginEm = (style) => Number(style.getPropertyValue("--axis-em"));

function layout(element, size, colour, { xaxis = {}, yaxis = {}, shapes = [], annotations = [], hovermode = "closest" }) {
  const style = getComputedStyle(element);
  const { fontFamily, fontSize } = style;
  const em = parseFloat(fontSize);
  const axis = (own) => ({ fixedrange: true, gridcolor: colour("grid"), zeroline: false, ...own, title: { ...own.title, font: { size: em } } });
  return {
    width: element.clientWidth,
    height: element.clientHeight,
    margin: { l: leftMarginEm(style) * em, r: RIGHT_MARGIN_EM * em, t: 0.5 * em, b: size === "tiny" ? 0.3 * em : 2.1 * em, pad: 0.3 * em },
    font: { family: fontFamily, size: em, color: colour("muted") },
    paper_bgcolor: "transparent",
    plot_bgcolor: "transparent",
    showlegend: false,
    dragmode: false,
    hovermode,
    hoverlabel: { bgcolor: colour("surface"), font: { color: colour("ink") } },
    xaxis: axis(xaxis),
    yaxis: axis({ nticks: 5, ...yaxis }),
    shapes,
    annotations,
  };
}
