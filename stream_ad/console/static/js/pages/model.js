// One asset's model: which it is, what it can detect, its settings and its history. An engineer can change them here.

import { mayEngineer } from "../actions.js";
import { address } from "../api.js";
import { assetTabs } from "../asset-tabs.js";
import { h } from "../dom.js";
import { count, dated, plural } from "../format.js";
import { journalTable } from "../journal.js";
import { breakable } from "../marks.js";
import { between, caution, detectionTable, facts, learntFacts } from "../model-card.js";
import { askReason, engineersButton, sendNow, ticketsOf } from "../model-commands.js";
import { jobPanel, jobSource, whyBusy } from "../model-job.js";
import { previewPanels, previewSources } from "../model-preview.js";
import { changesPanel, sensorsPanel, settingsPanel } from "../model-settings.js";
import { choosingPanels, choosingSources } from "../retraining.js";
import { keyOf } from "../setting-fields.js";
import { link, stepTo } from "../state.js";
import { empty, heading, icon, notice, panel } from "../widgets.js";

const NO_CARD =
  "The journal has no card of this model: an earlier release deployed it, or the entry is out of reach. A deployed model brings its own settings, which may differ from those that are shown here and that a new model gets.";

export const title = ({ name }) => `Model of ${name ?? "an asset"}`;

const isRetraining = (query) => Boolean(query.retrain) && mayEngineer();

export function sources(query, data) {
  const { name } = query;
  const job = data.jobs?.job;
  const retraining = isRetraining(query) && data.jobs;
  return {
    asset: { url: address("api/asset", { asset: name }), everyMs: 2000, restMs: 200 },
    model: data.asset && { url: address("api/model", { asset: name, seen: digestOf(data) }), everyMs: 60_000, restMs: 15_000 },
    jobs: mayEngineer() && jobSource(name, data.jobs),
    ...(retraining && (job?.state === "ready" ? previewSources(job, data) : choosingSources(query, data))),
  };
}

/** A number that changes with all that calls for the model to be fetched again at once. That reads a whole journal. */
function digestOf({ asset, jobs }) {
  const tickets = ticketsOf(asset.name).filter(({ state }) => state !== "pending");
  const text = JSON.stringify([asset.commissioning, asset.can_undo_accept, asset.status === "warming_up", tickets.map(({ id }) => id), jobs?.job?.id]);
  return [...text].reduce((digest, letter) => (Math.imul(digest, 31) + letter.codePointAt(0)) >>> 0, 0);
}

export function view(query, data, errors) {
  const { name = "" } = query;
  const { asset, model } = data;
  const jobs = mayEngineer() ? data.jobs : null;
  const retraining = isRetraining(query);
  const back = retraining && h("button", { onclick: () => stepTo({ retrain: null }) }, "Back to the model");
  const top = [heading(breakable(name), back), assetTabs(name), notice(errors.asset ?? errors.model ?? errors.jobs ?? model?.gap)];
  if (!asset || !model) return top;
  const job = jobs?.job;
  if (retraining) {
    if (!jobs || job?.state === "running") return [top, jobPanel(job)];
    return [top, model.lacks_card && caution(NO_CARD), jobPanel(job), job?.state === "ready" ? previewPanels(job, data, errors) : choosingPanels(query, data, errors)];
  }
  return [
    top,
    jobPanel(job),
    job?.state === "ready" && awaitingPanel(job),
    modelPanel(asset, model),
    detectionPanel(asset, model, jobs),
    changesPanel(name, model),
    settingsPanel(name, model),
    sensorsPanel(name, model),
    panel(
      "History",
      h("a", { href: link("history", { asset: name, entries: "commissioning" }) }, "In the journal"),
      model.history.length ? journalTable(model.history, { withAssets: false }) : empty("Nobody has changed this model or its settings."),
    ),
  ];
}

const retrain = () => stepTo({ retrain: 1 });

const awaitingPanel = ({ user }) =>
  h(
    "section.panel.verdict",
    { key: "awaiting" },
    icon("clock"),
    h("div.words", null, h("p.sentence", null, `A model that ${user} has trained is not deployed yet.`)),
    h("div.buttons", null, engineersButton("Preview it", retrain, { command: false })),
  );

const versionWords = ({ number, model }) => [model ? `the deployed model ${model}` : "the model that the asset learnt itself", number && ` (version ${number})`].filter(Boolean).join("");

function modelPanel(asset, model) {
  const { version, card, frozen } = model;
  const { number, since_ms, user, reason } = version;
  const rollBack = model.can_roll_back && engineersButton("Roll back…", () => askToRollBack(asset.name, model));
  const origin = since_ms && `${version.model ? "Deployed" : "Begun"} at ${dated(since_ms)}${user ? ` by ${user}` : ""}`;
  return panel(
    "Model",
    h("div.buttons", null, rollBack, engineersButton("Retrain…", retrain, { command: false })),
    model.lacks_card && h("div.model-words", null, caution(NO_CARD)),
    facts(
      ["Watched by", version.model ? ["The deployed model ", h("b", null, version.model)] : asset.status === "warming_up" ? "No model yet" : "A model that it has learnt itself"],
      ["Version", number === null ? "Not known" : count(number), origin && h("p.detail", null, origin, reason && [": ", h("q", null, reason)])],
      ...(card ? learntFacts(card) : version.model ? [] : [["Trained on", warmUpWords(asset, model)]]),
      ["Learning", frozen ? "Frozen: it learns nothing from new rows" : "It goes on learning from rows that are not in alarm"],
    ),
  );
}

function warmUpWords(asset, { warm_up, version, settings }) {
  const { value } = settings.find((setting) => keyOf(setting) === "warmup");
  const length = typeof value === "number" ? plural(value, "row") : value;
  if (asset.status === "warming_up") return `A warm-up of ${length}, of which ${Math.floor(100 * (asset.progress ?? 0))}% is done`;
  if (warm_up) return [between(warm_up.start_ms, warm_up.end_ms), h("p.detail", null, `Its first warm-up, of which ${plural(warm_up.rows, "row")} are stored`)];
  if (version.since_ms) return [`A warm-up of ${length} from ${dated(version.since_ms)} on`, h("p.detail", null, "Until that is over, the former model watches")];
  return ["Its first readings", h("p.detail", null, `Their times are not stored. A warm-up has ${length}`)];
}

function askToRollBack(asset, { rolls_back_to }) {
  const former = rolls_back_to ? versionWords(rolls_back_to) : "the model from before the latest deployment";
  askReason({
    title: `Roll back ${asset}`,
    content: [
      h("p", null, `This brings back ${former}, with its settings as they were then. Changes to sensors, holidays, shutdowns and no_data_s stay.`),
      h("p", null, "The present model's alarms end, and what it has learnt is lost. A rollback cannot be undone."),
    ],
    submit: "Roll back",
    path: "rollback",
    body: () => ({ asset }),
  });
}

function detectionPanel(asset, { card, measurement }, jobs) {
  const shown = measurement?.card ?? card;
  const warmingUp = asset.status === "warming_up";
  const disabled = !jobs || Boolean(jobs.running) || jobs.job?.state === "ready";
  const measure = !warmingUp && engineersButton("Measure now", () => sendNow("measure", { asset: asset.name }, "Not started"), { disabled });
  const when = measurement ? `Measured at ${dated(measurement.time_ms)} by ${measurement.user}` : card?.planting && "As measured at its training";
  const unknown = warmingUp
    ? "Nothing yet, but for plain limits and gaps in its data."
    : "This has not been measured. An engineer can have faults planted in the asset's latest rows, for a copy of the model, which shows the smallest that it calls in each sensor.";
  const aside = h("div.choice-line", null, h("span.detail", null, (jobs && whyBusy(asset.name, jobs)) || when), measure);
  return panel("What it can detect", aside, shown ? detectionTable(shown) : empty(unknown));
}
