// One asset's chart. The page holds more buckets than a screen has pixels, so each zoom reduces them afresh.
"use strict";

const colour = (name) => getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
const utc = (ms) => new Date(ms).toISOString().replace("T", " ").replace(/(\.000)?Z$/, "");
// Plotly reads tags and entities in its text.
const literal = (text) => text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`);
const shortened = (text, most) => (text.length > most ? `${text.slice(0, most - 1)}…` : text);
const PLOT = { responsive: true, displayModeBar: false, showTips: false };
const FONT = { family: "system-ui, sans-serif", size: 12, color: colour("ink") };
const LEARNER_COLOURS = ["#2a9d8f", "#7f8c2b", "#8d99ae", "#b5838d", "#c77d2e"];
const LEARNER_NAMES = new Map([["t2", "Hotelling T²"], ["rcae", "autoencoder"], ["vmf", "vMF"]]);
const MODE_COLOURS = ["#a9c9e8", "#8fcdb8", "#c9b6e4", "#d9cf9b", "#6f9fcf", "#58a58c", "#9b82c4", "#b0a462"];
const UNSCORED = { "-2": ["off", "#52606d"], "-1": ["settling", "#b4bdc7"] };
const POINTS = 1000;
const HEAT_ROWS = 16;
const DRAWN_SENSORS = 4;
const LIMIT_LINE = { width: 1.2, dash: "dash", color: colour("alarm") };
const LIMIT_REACH = 3; // times the range of the readings in view
const LONGEST_TICK_UNIT = 12;
const LETTER_WIDTH = 7.2; // in pixels, on average
const CALM_WEIGHT = 1e-6; // of a bucket that is not in alarm, so that it only breaks ties in the ranking

const bytes = (base64) => Uint8Array.from(atob(base64), (character) => character.charCodeAt(0)).buffer;

function unpack(packed) {
  packed.values ??= packed.floats !== undefined
    ? new Float32Array(bytes(packed.floats))
    : Float64Array.from(new Uint16Array(bytes(packed.steps)), (n) => (n === 65535 ? NaN : packed.low + n * packed.step));
  return packed.values;
}

// Stretches [from, to) of buckets that each become one point. An empty one stands for a gap in the recording.
function stretches(times, [start, end]) {
  const first = Math.max(0, times.findLastIndex((time) => time <= start));
  const beyond = times.findIndex((time) => time >= end);
  const last = beyond < 0 ? times.length : beyond + 1;
  const size = Math.ceil((last - first) / POINTS);
  const steps = times.slice(first + 1, last).map((time, i) => time - times[first + i]).sort();
  const usual = steps[(steps.length - 1) >> 1] ?? 1000;
  const gap = Math.max(5 * usual, (end - start) / 300);
  const found = [];
  for (let from = first, to = first + 1; to <= last; to++) {
    const breaks = to < last && times[to] - times[to - 1] > gap;
    if (breaks || to === last || to - from === size) {
      found.push({ from, to, start: times[from], end: breaks || to === last ? times[to - 1] + usual : times[to] });
      if (breaks) found.push({ from: to, to, start: times[to - 1] + usual, end: times[to] });
      from = to;
    }
  }
  return found;
}

function reduce(packed, parts, combine) {
  const values = unpack(packed);
  return parts.map(({ from, to }) => {
    const known = values.subarray(from, to).filter((value) => !Number.isNaN(value));
    return known.length ? combine(known) : null;
  });
}
const highest = (values) => Math.max(...values);
const lowest = (values) => Math.min(...values);
const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

const flagged = (packed, parts) => spans(reduce(packed, parts, highest).map((flag) => flag > 0.5), parts);

function spans(flags, parts) {
  const found = [];
  flags.forEach((on, i) => {
    if (!on) return;
    if (found.at(-1)?.[1] === parts[i].start) found.at(-1)[1] = parts[i].end;
    else found.push([parts[i].start, parts[i].end]);
  });
  return found;
}

class Trends {
  // `charts` has one entry for each configuration, and `changes` are the first one's lasting changes.
  // `failures` are the asset's logged ones, as `timedFailures` gives them.
  // `onRanked` is called whenever the sensors' order may have changed.
  constructor(element, charts, changes, failures, labelled, onRanked) {
    Object.assign(this, { element, charts, changes, failures, labelled, onRanked });
    this.times = charts.map((chart) => new Float64Array(bytes(chart.times)));
    this.picked = new Map(); // the sensors that the reader has switched on or off
    // A last row with a stray date would squeeze all the others into one pixel.
    const times = this.times[0];
    const stray = times.length > 10 && times.at(-1) - times.at(-2) > 10 * (times.at(-2) - times[0]);
    this.whole = this.range = [times[0], Math.max(times.at(stray ? -2 : -1), times[0] + 1000)];
    // A recording may end just before its failure.
    const last = failures.findLast(({ results }) => results.some(({ outcome }) => outcome === "warned" || outcome === "missed"));
    if (last) this.whole[1] = Math.max(this.whole[1], last.time + (this.whole[1] - this.whole[0]) / 100);
  }

  // The sensors are ranked over `focus`, after any that are `named`.
  zoom(range = this.whole, { focus = range, named = [] } = {}) {
    this.range = range;
    this.ranked = this.rank(focus, named);
    this.onRanked();
    return this.draw();
  }

  rank([start, end], named) {
    const [times] = this.times;
    const alarm = unpack(this.charts[0].flags.alarm);
    const first = Math.max(0, times.findLastIndex((time) => time <= start));
    const last = times.findLastIndex((time) => time <= end);
    const weighted = (sum, share, i) => sum + (share || 0) * (alarm[first + i] > 0.5 ? 1 : CALM_WEIGHT);
    const scored = this.charts[0].sensors.map((sensor) => ({
      sensor,
      place: named.includes(sensor.name) ? named.indexOf(sensor.name) : named.length,
      blame: unpack(sensor.share).subarray(first, last + 1).reduce(weighted, 0),
    }));
    return scored.sort((a, b) => a.place - b.place || b.blame - a.blame).map(({ sensor }) => sensor);
  }

  get isNarrow() {
    return this.element.clientWidth < 600;
  }

  shows(sensor) {
    return this.picked.get(sensor) ?? this.ranked.indexOf(sensor) < DRAWN_SENSORS;
  }

  toggle(sensor) {
    this.picked.set(sensor, !this.shows(sensor));
    return this.draw();
  }

  async draw() {
    this.traces = [];
    this.panels = [];
    this.parts = this.times.map((times) => stretches(times, this.range));
    this.x = this.parts.map((parts) => parts.map((part) => utc(part.start)));
    this.bands();
    this.scores();
    this.heat();
    this.ranked.filter((sensor) => this.shows(sensor)).forEach((sensor) => this.sensor(sensor));
    await Plotly.react(this.element, this.traces, this.layout(), { ...PLOT, doubleClick: "autosize" });
    this.element.removeAllListeners("plotly_relayout");
    this.element.on("plotly_relayout", (change) => {
      const ends = [change["xaxis.range[0]"], change["xaxis.range[1]"]];
      if (change["xaxis.autorange"]) this.zoom();
      else if (ends[0]) this.zoom(ends.map((text) => Date.parse(`${text.replace(" ", "T")}${text.length > 10 ? "Z" : ""}`)));
    });
  }

  // Adds a panel below the others, and returns a function that draws in it.
  panel(title, height, axis, shaded = false) {
    const yaxis = `y${this.panels.length ? this.panels.length + 1 : ""}`;
    this.panels.push({ title, height, axis, shaded, yaxis });
    return (trace) => this.traces.push({ type: "scatter", mode: "lines", showlegend: false, x: this.x[0], yaxis, ...trace });
  }

  bands() {
    const two = this.charts.length > 1;
    const rows = this.charts.map((_, n) => [two ? `Alarm ${"AB"[n]}` : "Alarm", n, "alarm", colour("alarm")]);
    if (this.labelled) rows.unshift(["Labelled fault", 0, "faulty", colour("fault")]);
    const running = new Int8Array(bytes(this.charts[0].running));
    const ways = [...new Set(running)].filter(Boolean).sort((a, b) => a - b);
    const [{ calls, beyondLimits }] = this.charts;
    const titles = rows.map(([title]) => title);
    const addRow = (title, isNeeded) => (isNeeded ? titles.push(two ? `${title} A` : title) - 1 : null);
    const limitRow = addRow("Limit alarm", beyondLimits.length);
    const callRow = addRow("Call", calls.length);
    const failureRow = this.failures.length ? titles.push("Failure") - 1 : null;
    const changeRow = addRow("Lasting change", this.changes.length);
    const modeRow = addRow("Mode", ways.some((way) => way !== 1));
    const axis = { range: [titles.length - 0.5, -0.5], tickvals: [...titles.keys()], ticktext: titles, showgrid: false };
    const draw = this.panel("", 20 * titles.length, axis);
    const band = (row, boxes, fillcolor, name) => draw({
      x: boxes.flatMap(([from, to]) => [...[from, to, to, from, from].map(utc), null]),
      y: boxes.flatMap(() => [row - 0.3, row - 0.3, row + 0.3, row + 0.3, row - 0.3, null]),
      fill: "toself", fillcolor, line: { width: 1, color: fillcolor }, hoverinfo: "skip",
      name, showlegend: Boolean(name), legendrank: 2000,
    });
    rows.forEach(([, n, flag, fill], row) => {
      band(row, flagged(this.charts[n].flags.warming, this.parts[n]), "#e2e6eb", row ? "" : "warm-up");
      band(row, flagged(this.charts[n].flags[flag], this.parts[n]), fill);
    });
    if (limitRow !== null) band(limitRow, beyondLimits.map(([start, end]) => [start, end ?? this.whole[1]]), colour("alarm"));
    if (callRow !== null) {
      const marker = { symbol: "triangle-up", size: 8, color: calls.map(({ role }) => colour(role === "warning" ? "warned" : "ink")) };
      draw({ name: "call", mode: "markers", x: calls.map(({ time }) => utc(time)), y: calls.map(() => callRow), marker, hoverinfo: "skip" });
    }
    if (failureRow !== null) {
      const warned = this.failures.filter(({ warned }) => warned[0] !== null);
      band(failureRow, this.failures.map(({ from, time }) => [from, time]), "#d9ece3", "warning window");
      band(failureRow, warned.map(({ warned, time }) => [warned[0], time]), colour("warned"), warned.length ? `warned${two ? " by A" : ""}` : "");
      draw({
        name: "failure", mode: "markers", x: this.failures.map(({ time }) => utc(time)), y: this.failures.map(() => failureRow),
        text: this.failures.map(({ description, results }) => `${literal(shortened(description || "Failure", 44))}<br>${results.map(({ verdict }) => verdict).join(" → ")}`),
        marker: { symbol: "x", size: 9, color: colour("ink") }, hovertemplate: "%{text}<extra></extra>",
      });
    }
    if (changeRow !== null) band(changeRow, this.changes.map(({ start, end }) => [start, end ?? this.whole[1]]), colour("lasting"));
    for (const way of modeRow === null ? [] : ways) {
      const [name, fill] = UNSCORED[way] ?? [`mode ${way}`, MODE_COLOURS[(way - 1) % MODE_COLOURS.length]];
      band(modeRow, spans(this.parts[0].map(({ from, to }) => from < to && running[from] === way), this.parts[0]), fill, name);
    }
  }

  scores() {
    const powers = (packed, n) => reduce(packed, this.parts[n], highest).map((log) => (log === null ? null : 10 ** log));
    const scores = this.charts.map((chart, n) => powers(chart.score, n));
    const logs = scores.flat().filter(Boolean).map(Math.log10);
    const range = [Math.max(-2.5, Math.min(-0.5, ...logs) - 0.2), Math.max(0.4, ...logs) + 0.15];
    const decades = range[1] - range[0];
    const draw = this.panel("Score", 190, { type: "log", range, dtick: decades < 3 ? "D2" : Math.ceil(decades / 6), tickformat: "~g" }, true);
    const line = { showlegend: true, yhoverformat: ".3g" };
    const two = this.charts.length > 1;
    Object.entries(two ? {} : this.charts[0].learners).forEach(([name, packed], i) => {
      draw({ ...line, name: LEARNER_NAMES.get(name) ?? literal(name), y: powers(packed, 0), opacity: 0.6, line: { width: 1, color: LEARNER_COLOURS[i % LEARNER_COLOURS.length] } });
    });
    scores.forEach((y, n) => {
      draw({ ...line, name: two ? `score ${"AB"[n]}` : "score", legendrank: 1, x: this.x[n], y, line: { width: 1.6, color: colour("ab"[n]) } });
    });
    draw({ name: "limit", showlegend: true, x: this.range.map(utc), y: [1, 1], line: LIMIT_LINE, hoverinfo: "skip" });
    this.strength = scores[0].map((score) => Math.min(1, score ?? 0) ** 6);
  }

  heat() {
    const sensors = this.ranked.filter((sensor, rank) => rank < HEAT_ROWS || this.shows(sensor));
    const names = sensors.map(({ name }) => literal(name.length > 24 ? `${name.slice(0, 11)}…${name.slice(-12)}` : name));
    const axis = { range: [sensors.length - 0.5, -0.5], tickvals: [...sensors.keys()], ticktext: names, showgrid: false };
    const title = "Responsibility <span style='color:#5f6b7a'>· faded below the limit</span>";
    const shares = sensors.map((sensor) => reduce(sensor.share, this.parts[0], mean));
    this.panel(title, 16 * sensors.length, axis)({
      type: "heatmap", x: [...this.x[0], utc(this.parts[0].at(-1).end)], y: [...sensors.keys()],
      z: shares.map((row) => row.map((share, i) => (share === null ? null : share * this.strength[i]))),
      zmin: 0, zmax: 1, showscale: false, ygap: 1, hoverinfo: "skip",
      colorscale: [[0, "#f6f7f9"], [0.25, "#f3b9a5"], [0.6, "#d4523f"], [1, "#7d1410"]],
    });
  }

  sensor(sensor) {
    const { unit } = sensor.described;
    const limits = limitsOf(sensor.described);
    const remark = limits.map(([side, value]) => ` · ${side} ${withUnit(value, unit)}`).join("");
    const room = Math.floor((this.element.clientWidth - (this.isNarrow ? 0 : 220)) / LETTER_WIDTH);
    const title = literal(shortened(sensorTitle(sensor), Math.max(24, room - remark.length))) + (remark && `<span style='color:#5f6b7a'>${literal(remark)}</span>`);
    // Tooltips have the ticks' suffix too.
    const axis = { nticks: 4, ticksuffix: unit ? ` ${literal(shortened(unit, LONGEST_TICK_UNIT))}` : "" };
    const draw = this.panel(title, 100, axis, true);
    const first = !this.traces.some((trace) => trace.name === "actual");
    const parts = this.parts[0];
    const [low, high] = [reduce(sensor.low, parts, lowest), reduce(sensor.high ?? sensor.low, parts, highest)];
    // Where a point stands for many rows, the line visits their lowest and their highest value.
    const many = sensor.high || parts.some(({ from, to }) => to - from > 1);
    const line = { showlegend: first, yhoverformat: ".5~g" };
    draw({
      ...line, name: "actual", line: { width: 1, color: parts.length > POINTS / 2 && many ? "#9aa5b1" : "#52606d" },
      x: many ? this.x[0].flatMap((x) => [x, x]) : this.x[0],
      y: many ? low.flatMap((value, i) => (i % 2 ? [high[i], value] : [value, high[i]])) : low,
    });
    draw({ ...line, name: "expected", y: reduce(sensor.expected, parts, mean), line: { width: 1.3, color: "#2186cf" } });

    // A limit far from the readings would flatten them, so it stands only in the title.
    const [least, most] = [lowest(low.filter(Number.isFinite)), highest(high.filter(Number.isFinite))];
    const reach = LIMIT_REACH * (most - least || Math.abs(most) || 1);
    for (const [side, value] of limits.filter(([, value]) => value >= least - reach && value <= most + reach)) {
      draw({ name: `${side} limit`, x: this.range.map(utc), y: [value, value], line: LIMIT_LINE, hoverinfo: "skip" });
    }
  }

  layout() {
    const margin = { l: 60, r: 8, t: 34, b: 44 };
    const above = (panel) => (panel.title ? 30 : 0);
    const total = this.panels.reduce((sum, panel) => sum + panel.height + above(panel), 0);
    const grid = { gridcolor: "#edf0f3", zeroline: false };
    const layout = {
      height: total + margin.t + margin.b, margin, font: FONT, hovermode: "x", hoversubplots: "axis", annotations: [], shapes: [],
      legend: { orientation: "h", x: 1, xanchor: "right", y: 1, yanchor: "bottom" },
      xaxis: {
        ...grid, type: "date", range: this.range.map(utc), anchor: this.panels.at(-1).yaxis, hoverformat: "%Y-%m-%d %H:%M:%S",
        showspikes: true, spikemode: "across", spikethickness: 1, spikedash: "solid", spikecolor: "#9aa5b1",
      },
    };
    const alarms = flagged(this.charts[0].flags.alarm, this.parts[0]).slice(0, 40);
    const failed = this.failures.filter(({ time }) => time >= this.range[0] && time <= this.range[1]);
    let top = total;
    for (const panel of this.panels) {
      top -= above(panel);
      const domain = [Math.max(0, top - panel.height) / total, top / total];
      top -= panel.height;
      layout[panel.yaxis.replace("y", "yaxis")] = { ...grid, fixedrange: true, automargin: true, ticks: "", ticklabelstandoff: 6, domain, ...panel.axis };
      // On a phone a title ends at the right, so that it can reach over the sensors' names.
      const side = this.isNarrow ? { x: 1, xanchor: "right" } : { x: 0, xanchor: "left" };
      const place = { xref: "paper", yref: "paper", ...side, y: domain[1], yanchor: "bottom" };
      if (panel.title) layout.annotations.push({ ...place, text: panel.title, showarrow: false });
      for (const [from, to] of panel.shaded && alarms.length < 40 ? alarms : []) {
        const box = { x0: utc(from), x1: utc(to), yref: "paper", y0: domain[0], y1: domain[1] };
        layout.shapes.push({ ...box, type: "rect", layer: "below", fillcolor: colour("alarm"), opacity: 0.07, line: { width: 0 } });
      }
      for (const { time } of panel.shaded && failed.length < 40 ? failed : []) {
        const line = { x0: utc(time), x1: utc(time), yref: "paper", y0: domain[0], y1: domain[1] };
        layout.shapes.push({ ...line, type: "line", name: "failure", line: { width: 1, dash: "dot", color: colour("ink") } });
      }
    }
    return layout;
  }
}
