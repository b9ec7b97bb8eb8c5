// A training or a measurement while it runs, or once it has failed.

import { address } from "./api.js";
import { h } from "./dom.js";
import { duration, localised } from "./format.js";
import { sentenceOf } from "./model-card.js";
import { engineersButton, requestsSent, sendNow } from "./model-commands.js";
import { now } from "./state.js";
import { icon } from "./widgets.js";

const PURPOSES = { train: "Training", measure: "Measuring" };

export function jobSource(asset, jobs) {
  const everyMs = jobs?.running ? 500 : 5000;
  return { url: address("api/model/job", { asset, sent: requestsSent() }), everyMs, restMs: 500 };
}

export const discard = ({ asset, id }) => sendNow("discard", { asset, job: id }, "Not discarded");

/** Nothing unless the asset's job runs or has failed. */
export function jobPanel(job) {
  if (!job || job.state === "ready") return null;
  const running = job.state === "running";
  return h(
    "section.panel.verdict.model-job",
    { key: "job" },
    icon(running ? "clock" : "warning"),
    h("div.words", null, running ? progressWords(job) : failureWords(job)),
    h("div.buttons", null, engineersButton(running ? "Cancel" : "Close", () => discard(job), { command: false })),
  );
}

const progressWords = ({ purpose, step, progress, user, started_ms }) => [
  h("p.sentence", { role: "status" }, `${PURPOSES[purpose]}: ${step.toLowerCase()}`),
  progress !== null && h("div.warm-up", null, h("progress", { value: progress, "aria-label": step }), `${Math.floor(100 * progress)}%`),
  h("p.detail", null, `Started by ${user} ${duration(now() - started_ms)} ago. The asset is watched as before, and you can leave this page.`),
];

const failureWords = ({ purpose, problem }) => [
  h("p.sentence", { role: "alert" }, `${PURPOSES[purpose]} has failed`),
  h("p", null, sentenceOf(localised(problem))),
];

/** Why no job can be started for an asset now, if none can. */
export const whyBusy = (asset, { running }) =>
  running && running.asset !== asset && `${running.user} has a job running for ${running.asset}, and only one runs at a time.`;
