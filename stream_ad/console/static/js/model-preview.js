// What a newly trained model would have alarmed for, beside what did alarm, and the choice to deploy or discard it.

import { address } from "./api.js";
import { scoreChart } from "./charts.js";
import { settingsInWords } from "./commissioning.js";
import { h } from "./dom.js";
import { KINDS, count, dated, duration, localised, plural } from "./format.js";
import { legendKey } from "./legend.js";
import { mark } from "./marks.js";
import { between, caution, detectionTable, facts, learntFacts, shortened } from "./model-card.js";
import { askReason, engineersButton, ticketsOf } from "./model-commands.js";
import { discard } from "./model-job.js";
import { setQuery } from "./state.js";
import { trendFrame } from "./trends.js";
import { empty, notice, panel, table } from "./widgets.js";

const VERDICTS = { fault: "Confirmed fault", false_alarm: "False alarm" };
const METHOD =
  "The new model was deployed on the first of these rows, as in a backtest. It has seen the shaded rows in training, so it is quieter there than it will be on new ones. " +
  "Nobody accepts or teaches anything in this trial. Plain limits and gaps in the data alarm whichever model watches, and are not listed.";

export function previewSources(job, { preview }) {
  const tried = preview?.job === job.id && preview.replay;
  return {
    preview: { url: address("api/model/preview", { asset: job.asset, job: job.id }), everyMs: 30_000, restMs: 3000 },
    past: tried && { url: address("api/trends", { asset: job.asset, start_ms: tried.start_ms, end_ms: tried.end_ms, angles: "first" }), everyMs: 60_000, restMs: 60_000 },
  };
}

export function previewPanels(job, { preview, past }, errors) {
  if (preview?.job !== job.id) return notice(errors.preview);
  const { card, replay, frozen } = preview;
  const changed = settingsInWords(preview.settings).join(", ");
  return [
    notice(errors.preview ?? preview.gap ?? errors.past),
    decision(job, preview),
    panel("On the trend", null, charts(preview, past)),
    alarmsPanel(preview),
    panel(
      "The new model",
      null,
      facts(
        ["Model", h("b", null, preview.model), h("p.detail", null, `Trained by ${job.user}. It ${frozen ? "is frozen" : "goes on learning"} once it is deployed.`)],
        ...learntFacts(card),
        ["Tried on", between(replay.start_ms, replay.end_ms), h("p.detail", null, plural(replay.rows, "row"))],
        ["Settings", changed ? `Those in force, but ${changed}` : "Those in force"],
      ),
    ),
    panel("What it can detect", null, detectionTable(card)),
  ];
}

/** What speaks against deploying it. */
function objections({ counts, ends_in_alarm }) {
  const { confirmed, confirmed_missed, confirmed_learnt } = counts;
  const ofConfirmed = (some) => `${count(some)} of ${plural(confirmed, "confirmed fault")}`;
  return [
    confirmed_missed > 0 && `It would have missed ${ofConfirmed(confirmed_missed)}.`,
    confirmed_learnt > 0 && `It has learnt rows of ${ofConfirmed(confirmed_learnt)} as normal.`,
    ends_in_alarm && "It is in alarm at the end of the trial, so expect a call soon after it is deployed.",
  ].filter(Boolean);
}

function decision(job, preview) {
  const { counts, replay, outdated } = preview;
  const pending = ticketsOf(job.asset).some(({ order, state }) => order.action === "deploy" && state === "pending");
  const details = [
    counts.confirmed ? `It calls ${count(counts.confirmed - counts.confirmed_missed)} of ${plural(counts.confirmed, "confirmed fault")}.` : "No fault of this time is confirmed, so none could be checked.",
    counts.false > 0 && `It repeats ${count(counts.false_repeated)} of ${plural(counts.false, "false alarm")}.`,
    `It is in an anomaly for ${(100 * replay.alarm_share).toFixed(1)}% of the scored rows.`,
  ];
  return h(
    "section.panel.verdict.model-decision",
    { key: "decision" },
    h(
      "div.words",
      null,
      h("p.sentence", null, `In ${duration(replay.end_ms - replay.start_ms)} the new model would have made ${plural(counts.would_call, "call")}, against ${count(counts.called)} that came.`),
      h("p", null, details.filter(Boolean).join(" ")),
      objections(preview).map((objection) => caution(objection)),
      outdated && caution("The asset's model or settings have changed since this training. Discard it, and train again."),
    ),
    h(
      "div.buttons",
      null,
      engineersButton("Discard", () => discard(job), { command: false, disabled: pending }),
      engineersButton(pending ? "Pending…" : "Deploy…", () => askToDeploy(job, preview), { primary: true, disabled: pending || outdated, name: "Deploy…" }),
    ),
  );
}

function askToDeploy({ asset, id }, preview) {
  const { confirmed_missed, confirmed_learnt } = preview.counts;
  const despite = confirmed_missed + confirmed_learnt > 0 && h("label.option", null, h("input", { type: "checkbox", required: true }), "Deploy it all the same.");
  askReason({
    title: `Deploy model ${preview.model} to ${asset}`,
    content: [
      h("p", null, "It watches from the asset's next reading, with the settings that it was tried with. The present model's alarms end. You can roll back to the present model until the next deployment."),
      objections(preview).map((objection) => caution(objection)),
      despite,
    ],
    submit: "Deploy",
    path: "deploy",
    body: () => ({ asset, job: id }),
    onSent: () => setQuery({ retrain: null }),
  });
}

function charts({ job, replay, card, alarms }, past) {
  const { start_ms, end_ms } = replay;
  const ranges = (side) => alarms.flatMap((pair) => (pair[side] ? [[pair[side].start_ms, pair[side].end_ms ?? end_ms]] : []));
  const shown = { start_ms, end_ms, modes: [], onDrag: null };
  const learnt = card.periods.map((period) => [period.start_ms, period.end_ms]);
  const figure = (title, chart) => h("figure", { key: `${job} ${title}` }, h("figcaption", null, h("b", null, title)), chart);
  const stored = past?.scores.times_ms.length > 0 && past.start_ms === start_ms;
  const asItWas = stored && { ...trendFrame(past, {}), ...shown, alarmed: ranges("was"), look: ranges("was").join() };
  const asItWouldBe = { ...shown, source: replay, times: replay.times_ms, alarmed: ranges("would"), chosen: learnt };
  return [
    figure("The score as it was", asItWas ? scoreChart("The score as it was", asItWas, past.scores.score, "medium") : past && empty("No score of this time is stored.")),
    figure("The score of the new model", scoreChart("The score of the new model", asItWouldBe, replay.score, "medium")),
    h("p.legend", null, legendKey("limit", "limit"), legendKey("alarmed", "in alarm"), legendKey("to-learn", "learnt"), h("span.until", null, between(start_ms, end_ms))),
  ];
}

export function episodeWords({ kind, priority, raised_ms, end_ms, message, called, verdict }) {
  const lasted = end_ms === null ? "still stands" : `for ${duration(end_ms - raised_ms)}`;
  return h(
    "div.episode",
    null,
    h("p.marked", null, mark({ priority, state: "announced" }), h("span", null, `${KINDS[kind]} at ${dated(raised_ms)}, ${lasted}`, !called && ", with no call", verdict && [". ", h("b", null, VERDICTS[verdict])])),
    h("p.detail", null, localised(message)),
  );
}

function outcome({ was, would, learnt }) {
  const calls = Boolean(would?.called);
  if (!was) return "New";
  if (was.verdict === "fault") {
    const words = `${calls ? "Caught" : "Missed"}${learnt ? ". Rows of it are learnt as normal" : ""}`;
    return calls && !learnt ? words : caution(h("b", null, words));
  }
  return [calls ? "Calls again" : "No longer calls", learnt && h("p.detail", null, "Its rows are learnt")];
}

function alarmsPanel({ alarms }) {
  const [shown, showAll] = shortened(alarms, "all_alarms");
  const cell = (episode) => h("td.typed", null, episode ? episodeWords(episode) : h("span.detail", null, "No alarm"));
  const rows = shown.map((pair) => h("tr", null, h("td.outcome", null, outcome(pair)), cell(pair.was), cell(pair.would)));
  return panel(
    "What would have alarmed",
    showAll,
    rows.length ? table("model-table.compared", ["Outcome", "As it was", "With the new model"], rows) : empty("Nothing alarmed in this time, and nothing would have."),
    h("div.model-words.method", null, h("p.detail", null, METHOD)),
  );
}
