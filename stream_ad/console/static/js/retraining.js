// Choosing what a new model is to learn: a period on the trend, stretches to leave out, and its settings.

import { address } from "./api.js";
import { scoreChart, sensorChart } from "./charts.js";
import { closeDialog, dialogButtons, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { DAY, HOUR, count, dated, duration, plural } from "./format.js";
import { legendKey } from "./legend.js";
import { between, caution, facts, sentenceOf } from "./model-card.js";
import { engineersButton, sendNow } from "./model-commands.js";
import { whyBusy } from "./model-job.js";
import { episodeWords } from "./model-preview.js";
import { askForPeriod } from "./period-dialog.js";
import { chosenPeriod, periodButtons, periodEnds, zoomOnDrag } from "./period.js";
import { describedSensor, sensorTitle } from "./sensor-series.js";
import { keyOf, nested, settingField, valueInWords } from "./setting-fields.js";
import { now, setQuery } from "./state.js";
import { chooseEdits, chooseLearnt, chooseLeftOut, remainder, trainingChoice } from "./training-choice.js";
import { trendFrame, trendSource } from "./trends.js";
import { empty, filter, notice, panel } from "./widgets.js";

const DRAGS = { learn: "What to learn", skip: "What to leave out", zoom: "Zoom" };
const MARGIN_ROWS = 10; // that are left out on each side of an alarm, since its onset is only an estimate
const LISTED_ALARMS = 8;

/** At first the trend shows all that can be learnt, within a year. It is null until that is known. */
function shownPeriod(query, { asset, rows }) {
  if (!asset || rows === undefined) return null;
  const newest_ms = asset.time_ms ?? now();
  const held_ms = rows?.supply ? newest_ms - rows.supply.from_ms : 7 * DAY;
  const step_ms = held_ms > 2 * DAY ? DAY : held_ms > 2 * HOUR ? HOUR : HOUR / 12; // or the address would change with every reading
  return chosenPeriod(query, { newest_ms, span_ms: Math.min(Math.ceil(held_ms / step_ms) * step_ms, 365 * DAY) });
}

export function choosingSources(query, data) {
  const period = shownPeriod(query, data);
  const { learn } = trainingChoice(query);
  return {
    rows: { url: address("api/model/rows", { asset: query.name }), everyMs: 60_000, restMs: 60_000 },
    trends: period && trendSource(query, period),
    within: learn && { url: address("api/model/alarms", { asset: query.name, start_ms: learn[0], end_ms: learn[1] }), everyMs: 60_000, restMs: 5000 },
  };
}

export function choosingPanels(query, data, errors) {
  const period = shownPeriod(query, data);
  if (!period) return panel("Choose what to learn", null, empty("Looking for the asset's rows…"));
  const choice = trainingChoice(query);
  return [
    notice(errors.rows ?? errors.trends ?? (choice.learn && (errors.within ?? data.within?.gap))),
    panel("Choose what to learn", periodButtons(period), tools(query, data.trends), charts(query, data.trends, period, choice)),
    panel("The new model", null, choiceFacts(query, data, period, choice), startLine(query, data, period, choice)),
  ];
}

function tools(query, trends) {
  const dragButton = ([drag, label]) => h("button", { "aria-pressed": String(drag === (query.drag ?? "learn")), onclick: () => setQuery({ drag }) }, label);
  const sensors = trends?.sensor_names.map((name) => [name, sensorTitle(trends, name)]) ?? [];
  return h(
    "div.drag-tools",
    null,
    h("div.drags", { role: "group", "aria-label": "What a drag chooses" }, h("span.detail", null, "A drag across a chart chooses"), h("div.segments", null, Object.entries(DRAGS).map(dragButton))),
    sensors.length > 1 && filter("sensor", "Shown sensor", sensors),
  );
}

function charts(query, trends, period, { learn, leftOut }) {
  if (!trends) return null;
  if (!trends.scores.times_ms.length) return empty("No reading is stored in this period.");
  const drags = { skip: (start, end) => chooseLeftOut([...leftOut, [start, end]]), zoom: zoomOnDrag(period), learn: chooseLearnt };
  const frame = { ...trendFrame(trends, period), modes: [], chosen: learn ? remainder(learn, leftOut) : [], onDrag: drags[query.drag] ?? chooseLearnt };
  const name = trends.sensors.some((each) => each.name === query.sensor) ? query.sensor : trends.sensors[0]?.name;
  return [
    h("figure", { key: "score" }, h("figcaption", null, h("b", null, "Score")), scoreChart("The score against its limit", frame, trends.scores.score, "medium")),
    name !== undefined &&
      h("figure", { key: `sensor ${name}` }, h("figcaption.wraps", null, h("b.name", null, sensorTitle(trends, name))), sensorChart(`Values of ${name}`, frame, describedSensor(trends, name), "medium")),
    h("p.legend", null, legendKey("to-learn", "to be learnt"), legendKey("alarmed", "in alarm"), h("span.until", null, between(trends.start_ms, trends.end_ms))),
  ];
}

function choiceFacts(query, { model, rows, within }, period, choice) {
  const { learn, leftOut, edits } = choice;
  const [start_ms, end_ms] = learn ?? Object.values(periodEnds(period));
  const button = (label, onclick, name) => engineersButton(label, onclick, { command: false, name });
  const typeLearnt = () => askForPeriod({ title: "Learn a period", submit: "Choose", start_ms, end_ms, onChoose: chooseLearnt });
  const typeLeftOut = () => askForPeriod({ title: "Leave out a stretch", submit: "Leave out", start_ms, end_ms, onChoose: (...range) => chooseLeftOut([...leftOut, range]) });
  const putBack = (range) => button("Put back", () => chooseLeftOut(leftOut.filter((each) => each !== range)), `Put back ${between(...range)}`);
  const editWords = edits.map(([path, value]) => `${path.join(".")} = ${valueInWords(value)}`).join("; ");
  return facts(
    ["Period", choiceLine(learn ? between(...learn) : "None yet. Drag across a chart, or give dates.", button("Learn by dates…", typeLearnt)), supplyWords(rows, learn)],
    ["Left out", leftOut.map((range) => choiceLine(between(...range), putBack(range))), choiceLine(!leftOut.length && "Nothing", button("Leave out by dates…", typeLeftOut))],
    learn && within && ["Alarms in it", alarmsWithin(within.episodes, choice, rows?.supply?.period_ms ?? 1000)],
    ["Settings", choiceLine(editWords ? `Those in force, but ${editWords}` : "Those in force", button("Other settings…", () => askForSettings(model.settings, edits)))],
    [
      "Options",
      option("quick", !query.quick, (on) => !on, "Measure the smallest faults that it calls. That takes up to two minutes."),
      option("keep", Boolean(query.keep), (on) => on, "Also learn stretches that look unhealthy. Otherwise they are found and left out."),
    ],
  );
}

const choiceLine = (words, button) => h("div.choice-line", null, h("span", null, words), button);

/** A box whose key is in the address if `isSet(checked)`. */
const option = (key, checked, isSet, label) =>
  h("label.option", { key }, h("input", { type: "checkbox", checked, onclick: ({ target }) => setQuery({ [key]: isSet(target.checked) ? 1 : null }) }), label);

const startsTooEarly = (supply, learn) => Boolean(learn && supply?.why_not_older && learn[0] < supply.from_ms);

function supplyWords(rows, learn) {
  if (!rows) return null;
  if (!rows.supply) return caution(sentenceOf(rows.problem));
  const { from_ms, why_not_older } = rows.supply;
  const atMost = rows.longest_ms < now() - from_ms ? `, ${duration(rows.longest_ms)} at most` : "";
  const words = `Rows can be learnt from ${dated(from_ms)} on${atMost}.`;
  if (!why_not_older) return h("p.detail", null, words);
  const why = `${words} The trend goes back further, but a model needs every row as it was sent, and ${why_not_older}. For an older period, give your historian's export to stream-ad train.`;
  if (!startsTooEarly(rows.supply, learn)) return h("p.detail", null, why);
  const beginThere = learn[1] > from_ms && engineersButton("Begin there", () => chooseLearnt(from_ms, learn[1]), { command: false });
  return h("div.choice-line", null, caution(why), beginThere);
}

/** The alarms whose rows would be learnt as normal, and a way to leave them out. False alarms are meant to be learnt. */
function alarmsWithin(episodes, { learn, leftOut }, period_ms) {
  const parts = remainder(learn, leftOut);
  const margin_ms = MARGIN_ROWS * period_ms;
  const rangeOf = ({ start_ms, end_ms }) => [start_ms - margin_ms, end_ms === null ? learn[1] : end_ms + margin_ms];
  const learnt = episodes.filter(({ start_ms, end_ms }) => parts.some(([from, to]) => start_ms < to && (end_ms ?? Infinity) > from));
  if (!learnt.length) return episodes.length ? "All are left out." : "None";
  const suspect = learnt.filter(({ verdict }) => verdict !== "false_alarm");
  const confirmed = suspect.filter(({ verdict }) => verdict === "fault").length;
  const leaveOut = (label, some, name) => engineersButton(label, () => chooseLeftOut([...leftOut, ...some.map(rangeOf)]), { command: false, name });
  const held = [confirmed && plural(confirmed, "confirmed fault"), confirmed < suspect.length && `${plural(suspect.length - confirmed, "alarm")} without a verdict`];
  const warning = `The period holds ${held.filter(Boolean).join(" and ")}. What is learnt counts as normal, and may not alarm again.`;
  const listed = learnt.slice(-LISTED_ALARMS);
  return [
    suspect.length > 0 && h("div.choice-line", null, caution(warning), leaveOut("Leave them out", suspect)),
    listed.map((episode) => h("div.choice-line", null, episodeWords(episode), leaveOut("Leave out", [episode], `Leave out the alarm of ${dated(episode.raised_ms)}`))),
    listed.length < learnt.length && h("p.detail", null, `and ${count(learnt.length - listed.length)} earlier ones`),
  ];
}

function askForSettings(settings, edits) {
  const edited = new Map(edits.map(([path, value]) => [path.join("."), value]));
  const fields = settings.filter((each) => each.for_training).map((each) => settingField(each, edited.get(keyOf(each)) ?? each.value));
  function onsubmit(event) {
    event.preventDefault();
    const differing = fields.filter(({ setting, read }) => read() !== null && valueInWords(read()) !== valueInWords(setting.value));
    chooseEdits(differing.map(({ setting, read }) => [setting.path, read()]));
    closeDialog();
  }
  const note = h("p", null, "These hold for the new model alone, and change nothing until it is deployed.");
  const form = h("form.model-form", { onsubmit }, note, h("div.field-grid.scrolls", null, fields.map(({ element }) => element)), dialogButtons(h("button.primary", null, "Use these")));
  openDialog("Settings of the new model", form);
}

function startLine(query, { jobs, rows }, period, { learn, leftOut, edits }) {
  const busy = whyBusy(query.name, jobs);
  const start = () =>
    sendNow(
      "train",
      {
        asset: query.name,
        start_ms: learn[0],
        end_ms: learn[1],
        leave_out: leftOut,
        try_from_ms: Math.round(periodEnds(period).start_ms),
        settings: nested(edits),
        keep_unhealthy: Boolean(query.keep),
        measure: !query.quick,
      },
      "Not started",
    ).then(() => scrollTo(0, 0));
  const disabled = !learn || Boolean(busy) || startsTooEarly(rows?.supply, learn);
  return h(
    "div.choice-line.start",
    null,
    h("p.detail", null, busy || "The model is then tried from the start of these charts until now, and you see what would have alarmed. Nothing is deployed yet."),
    engineersButton("Train and preview", start, { command: false, primary: true, disabled }),
  );
}
