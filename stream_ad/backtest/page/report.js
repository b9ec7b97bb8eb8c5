// The list of assets, the chosen asset, and the contrastive accuracy plot.
"use strict";

const byId = (id) => document.getElementById(id);
const overview = JSON.parse(byId("overview").textContent);
const two = overview.curves.length > 1;
const labelled = byId("events") !== null;
const failures = timedFailures(overview);
const LISTED_ASSETS = 500;
const KEPT_ENTRIES = 200;

function element(tag, properties = {}, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

function duration(ms) {
  const [unit, size] = [["d", 864e5], ["h", 36e5], ["min", 6e4]].find(([, size]) => ms >= size) ?? ["s", 1000];
  return `${+(ms / size).toFixed(1)} ${unit}`;
}

// `rows` holds [cells, what a click does]; a cell is [text, class].
function fill(table, heads, rows, otherwise) {
  const cell = (tag) => ([text, className = ""]) => element(tag, { className }, text);
  const body = rows.map(([cells, onclick]) => {
    const onkeydown = (event) => event.key === "Enter" && onclick();
    return element("tr", { tabIndex: 0, onclick, onkeydown }, ...cells.map(cell("td")));
  });
  const head = element("thead", {}, element("tr", {}, ...heads.map(cell("th"))));
  table.replaceChildren(rows.length ? head : element("caption", { className: "note" }, otherwise), element("tbody", {}, ...body));
  return body;
}

const whole = (value) => value.toLocaleString("en");
const percent = (share) => `${(100 * share).toFixed(1)}%`;
const fixed = (value) => value.toFixed(2);
const someAsset = (holds) => overview.assets.some(({ results }) => results.some(holds));
// Title, value, spelling, and whether the value is bad.
const COLUMNS = [
  ["Rows", (m) => m.rows, whole],
  ["Calls", (m) => m.calls, whole],
  ...(someAsset(({ metrics }) => metrics.calls_per_month !== null) ? [["A month", (m) => m.calls_per_month, (rate) => rate.toFixed(1)]] : []),
  ...(someAsset(({ lasting_changes }) => lasting_changes.length) ? [["Lasting changes", (m) => m.lasting_changes, whole]] : []),
  ...(someAsset(({ calls }) => calls.limit) ? [["Limit calls", (m) => m.limit_calls, whole]] : []),
  ["Alarms", (m) => m.alarms, whole],
  ["In alarm", (m) => m.share_in_alarm, percent],
  ["Not watched", (m) => m.share_not_watched, percent],
  ["Highest score", (m) => m.highest_score || null, (score) => (score < 1e6 ? whole(+score.toPrecision(3)) : score.toExponential(1))],
  ...(someAsset(({ modes }) => Object.keys(modes).length > 1) ? [["Modes", (m) => m.modes, whole]] : []),
  ...(someAsset(({ off }) => off.length) ? [["Stops", (m) => m.stops, whole]] : []),
  ...(overview.failureLog ? [
    ["Failures", (m) => m.failures_judged, whole],
    ["Unwarned", (m) => m.failures_judged - m.failures_warned, whole, true],
    ["For nothing", (m) => m.calls_for_nothing, whole],
  ] : []),
  ...(labelled ? [
    ["Faults", (m) => m.events, whole],
    ["Missed", (m) => m.events - m.events_caught, whole, true],
    ["Delay", (m) => m.mean_delay_s, (seconds) => duration(seconds * 1000)],
    ["False alarms", (m) => m.false_alarms, whole, true],
    ["Precision", (m) => m.precision, fixed],
    ["Recall", (m) => m.recall, fixed],
  ] : []),
];

const assets = overview.assets.map(({ name, results }, index) => {
  const metrics = results.map((result) => ({ ...result.metrics, highest_score: result.highest_score, modes: Object.keys(result.modes).length, lasting_changes: result.lasting_changes.length, limit_calls: result.calls.limit ?? 0 }));
  const values = COLUMNS.map(([, value]) => metrics.map(value).map((each) => (Number.isFinite(each) ? each : null)));
  const [{ failures_judged, events, events_caught, false_alarms, alarms, limit_calls, highest_score }] = metrics;
  return { name, index, values, result: results[0], interest: [failures_judged ?? 0, events - events_caught + false_alarms || 0, alarms + limit_calls, highest_score] };
});
assets.sort((a, b) => b.interest.map((value, i) => value - a.interest[i]).find(Boolean) ?? 0);
let chosen, trends, sorted = {};

function sortAssets(column) {
  sorted = { column, sign: sorted.column === column ? -sorted.sign : 1 };
  assets.sort((a, b) => sorted.sign * (column < 0
    ? a.name.localeCompare(b.name, "en", { numeric: true })
    : (b.values[column][0] ?? -1) - (a.values[column][0] ?? -1)));
  listAssets();
}

function listAssets() {
  const found = assets.filter(({ name }) => name.toLowerCase().includes(byId("search").value.toLowerCase()));
  const heads = ["Asset", ...COLUMNS.map(([title]) => title)].map((title, i) => {
    const arrow = sorted.column === i - 1 ? (sorted.sign > 0 === i > 0 ? " ↓" : " ↑") : "";
    return [element("button", { onclick: () => sortAssets(i - 1) }, title + arrow), i ? "number" : ""];
  });
  const cells = (asset) => asset.values.map((values, i) => {
    const texts = new Set(values.map((value) => (value === null ? "–" : COLUMNS[i][2](value))));
    return [[...texts].join(" → "), COLUMNS[i][3] && values.some(Boolean) ? "number bad" : "number"];
  });
  const listed = found.slice(0, LISTED_ASSETS);
  const rows = fill(byId("assets"), heads, listed.map((asset) => [[[asset.name], ...cells(asset)], () => choose(asset)]), "No asset matches.");
  listed.forEach((asset, i) => ((asset.row = rows[i]).ariaCurrent = asset === chosen));
  byId("more").textContent = (two ? "Where the configurations differ, a cell reads A → B. " : "")
    + (found.length > listed.length ? `The first ${listed.length} of ${whole(found.length)} are listed; search or sort for the others.` : "");
}

function choose(asset) {
  if (chosen?.row) chosen.row.ariaCurrent = false;
  chosen = asset;
  if (asset.row) asset.row.ariaCurrent = true;
  byId("asset-name").textContent = `Asset ${asset.name}`;
  byId("running").textContent = running(asset.result);
  const stored = byId(`chart-${asset.index}`);
  byId("uncharted").hidden = Boolean(stored);
  byId("charted").hidden = byId("reset").hidden = byId("resolution").hidden = !stored;
  if (!stored) return;
  const charts = JSON.parse(stored.textContent).filter(Boolean);
  const { rowsPerBucket, sensors } = charts[0];
  const described = new Map(Object.entries(asset.result.described));
  for (const sensor of sensors) sensor.described = described.get(sensor.name) ?? {};
  const changes = asset.result.lasting_changes.map((change) => ({ ...change, start: Date.parse(change.start), end: change.end && Date.parse(change.end) }));
  trends = new Trends(byId("trends"), charts, changes, failures.filter((failure) => failure.asset === asset.name), labelled, listSensors);
  trends.zoom();
  byId("resolution").textContent = `Drag to zoom${rowsPerBucket > 1 ? `, down to ${whole(rowsPerBucket)} rows a point; peaks are kept` : ""}.`;
  listChanges(changes);
  listCalls(charts[0].calls);
  listDescribed(described, sensors);
  listJournal(charts[0].journal);
  if (labelled) listEvents(charts);
  listStops(asset.result.off);
}

// How the rows after the warm-up divide, unless they were all in one mode.
function running({ modes, statuses }) {
  const parts = [...Object.entries(modes).map(([mode, rows]) => [`mode ${mode}`, rows]), ["settling", statuses.settling], ["off", statuses.off]].filter(([, rows]) => rows);
  const total = parts.reduce((sum, [, rows]) => sum + rows, 0);
  return parts.length > 1 ? `Share of rows: ${parts.map(([name, rows]) => `${name}: ${percent(rows / total)}`).join(" · ")}` : "";
}

function listSensors() {
  const note = element("span", { className: "note" }, "Sensors, most responsible in this period first:");
  byId("sensors").replaceChildren(note, ...trends.ranked.map(toggle));
}

function toggle(sensor) {
  const onclick = () => {
    trends.toggle(sensor);
    button.ariaPressed = trends.shows(sensor);
  };
  const button = element("button", { ariaPressed: trends.shows(sensor), title: sensorTitle(sensor), onclick }, sensor.name);
  return button;
}

function show(start, end, named) {
  const margin = Math.max((end - start) / 2, (60 * (trends.whole[1] - trends.whole[0])) / trends.times[0].length);
  trends.zoom([start - margin, end + margin], { focus: [start, end], named });
  byId("trends").scrollIntoView({ block: "nearest" });
}

const words = (name) => name.replaceAll("_", " ");

function listChanges(changes) {
  byId("changed").hidden = !changes.length;
  const rows = changes.map(({ start, end, handed_over, sensors, first_message, last_message }) => {
    const latest = last_message === first_message ? "" : element("div", {}, `Last stated: ${last_message}`);
    return [
      [[utc(start), "brief"], [end === null ? "to the end" : duration(end - start), "brief"], [handed_over ? "an anomaly, handed over" : "a slow change", "brief"], [element("div", {}, first_message, latest)]],
      () => show(start, end ?? trends.whole[1], sensors),
    ];
  });
  fill(byId("changes"), [["Noticed"], ["Stood"], ["Began as"], [""]], rows, "");
  if (rows.length === KEPT_ENTRIES) byId("changes").prepend(element("caption", { className: "note" }, `The first ${KEPT_ENTRIES}.`));
}

function listCalls(calls) {
  const outcome = ({ time, end, handedOver }) => (end === null ? "stands to the end" : `${handedOver ? "handed over" : "over"} after ${duration(end - time)}`);
  const withLog = (cell) => (overview.failureLog ? [cell] : []);
  const rows = calls.map((call) => [
    [[utc(call.time).slice(0, 19), "brief"], [call.kind, "brief"], [words(call.event), "brief"], [call.priority], [outcome(call), "brief"], ...withLog([CALL_ROLES[call.role], call.role === "warning" ? "brief warned" : "brief"]), [call.text]],
    () => show(Math.min(call.onset ?? call.time, call.time), call.end ?? trends.whole[1], call.sensors),
  ]);
  fill(byId("calls"), [["Time"], ["Kind"], ["Event"], ["Priority"], ["Outcome"], ...withLog(["By the log"]), [""]], rows, "Nobody would have been called.");
  if (rows.length === KEPT_ENTRIES) byId("calls").prepend(element("caption", { className: "note" }, "The first calls; alarms.csv has all."));
}

function listJournal(journal) {
  const rows = journal.map(({ time, onset, sensors, kind, event, announced, priority, text }) => [
    [[utc(time), "brief"], [words(kind), "brief"], [words(event), announced ? "brief bad" : "brief"], [priority], [text]],
    () => show(Math.min(onset ?? time, time), time, sensors),
  ]);
  fill(byId("journal"), [["Time"], ["Kind"], ["Event"], ["Priority"], [""]], rows, "No alarm was raised.");
  if (rows.length === KEPT_ENTRIES) byId("journal").prepend(element("caption", { className: "note" }, "The first entries; alarms.csv has all."));
}

function listEvents(charts) {
  const caught = (chart, start, end) => {
    const hit = chart.events.find(([from, to]) => from <= end && to >= start)?.[2];
    return hit ? [duration(Math.max(0, hit - start)), "number"] : ["missed", "number bad"];
  };
  const rows = charts[0].events.map(([start, end]) => [
    [[utc(start), "brief"], [duration(end - start), "number"], ...charts.map((chart) => caught(chart, start, end))],
    () => show(start, end),
  ]);
  const heads = [["Start"], ["Length", "number"], ...charts.map((_, n) => [two ? `Delay ${"AB"[n]}` : "Delay", "number"])];
  fill(byId("events"), heads, rows, "No scored row is labelled as faulty.");
  if (rows.length === KEPT_ENTRIES) byId("events").prepend(element("caption", { className: "note" }, `The first ${KEPT_ENTRIES}.`));
}

function listStops(stops) {
  byId("stopped").hidden = !stops.length;
  const rows = stops.map(({ start, end }) => [start, end].map(Date.parse)).map(([start, end]) => [
    [[utc(start), "brief"], [duration(end - start), "number"]],
    () => show(start, end),
  ]);
  fill(byId("stops"), [["Start"], ["Length", "number"]], rows, "");
  if (rows.length === KEPT_ENTRIES) byId("stops").prepend(element("caption", { className: "note" }, `The first ${KEPT_ENTRIES}.`));
}

function drawContrast() {
  const traces = overview.curves.flatMap((curve, n) => {
    if (!curve) return [];
    const [color, prefix] = [colour("ab"[n]), two ? `${"AB"[n]}: ` : ""];
    const line = (name, y, dash) => ({ name: prefix + name, x: curve.thresholds, y, mode: "lines", line: { color, dash, width: 2 } });
    const point = { x: [curve.breakEven], y: [curve.accuracy], mode: "markers", marker: { color, size: 10 }, showlegend: false };
    return [line("healthy rows", curve.healthy, "solid"), line("faulty rows", curve.faulty, "dot"), { ...point, name: "break-even" }];
  });
  const [{ used, breakEven }] = overview.curves;
  const [least, most] = [Math.min(used, breakEven), Math.max(used, breakEven)];
  const all = [used, ...overview.curves.flatMap((curve) => curve?.thresholds ?? [])];
  const range = [Math.max(least / 20, lowest(all)) / 1.3, Math.min(most * 50, highest(all)) * 1.3].map(Math.log10);
  const axis = { gridcolor: "#edf0f3", zeroline: false };
  Plotly.newPlot(byId("contrast"), traces, {
    height: 420, margin: { l: 60, r: 8, t: 34, b: 44 }, font: FONT, hovermode: "x",
    legend: { orientation: "h", x: 0, y: 1, yanchor: "bottom" },
    xaxis: { ...axis, type: "log", range, dtick: range[1] - range[0] < 4 ? "D2" : 1, tickformat: "~g", hoverformat: ".3g", title: { text: "Threshold, as limit_factor" } },
    yaxis: { ...axis, range: [-0.02, 1.02], tickformat: ".0%", hoverformat: ".1%", fixedrange: true, title: { text: "Rows called rightly" } },
    shapes: [{ type: "line", x0: used, x1: used, yref: "paper", y0: 0, y1: 1, line: { color: colour("alarm"), dash: "dash", width: 1.2 } }],
    annotations: [{ x: Math.log10(used), y: 0.04, xanchor: "left", xshift: 4, text: two ? "limit used by A" : "limit used", showarrow: false, font: { color: colour("alarm") } }],
  }, PLOT);
}

byId("search").oninput = listAssets;
byId("reset").onclick = () => trends.zoom();
listAssets();
if (overview.failureLog) listFailures(failures);
choose(assets.find(({ index }) => byId(`chart-${index}`)) ?? assets[0]);
if (byId("contrast")) drawContrast();
