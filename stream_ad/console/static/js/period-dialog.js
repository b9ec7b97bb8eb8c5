// The dialog in which a period is typed, as two dates and times of the shown zone.

import { closeDialog, dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { wallClock, zone } from "./format.js";
import { instantsAt } from "./wall-clock.js";

const EARLIEST = "1970-01-02T00:00";
const LATEST = "2200-01-01T00:00";

/**
 * Asks for a period, starting from `start_ms` and `end_ms`, and gives it to `onChoose(start_ms, end_ms)`.
 * If that returns a sentence, the dialog stays open and shows it.
 */
export function askForPeriod({ title, submit, start_ms, end_ms, onChoose }) {
  const from = timeInput(start_ms);
  const to = timeInput(end_ms);
  const problem = h("p.problem", { role: "alert" });
  function choose() {
    // Of an hour that comes twice, the period takes in both.
    const start = instantsIn(from, start_ms).at(0);
    const end = instantsIn(to, end_ms).at(-1);
    if (start === undefined) return skipped(from);
    if (end === undefined) return skipped(to);
    return start < end ? onChoose(start, end) : "The period must end after it begins.";
  }
  function onsubmit(event) {
    event.preventDefault();
    problem.textContent = choose() ?? "";
    if (!problem.textContent) closeDialog();
  }
  const zones = [...new Set([zone(start_ms), zone(end_ms)])].join(" and ");
  const note = h("p.detail", null, `Times are as the clocks read on that day (${zones}).`);
  openDialog(title, h("form", { onsubmit }, field("From", from), field("To", to), note, problem, dialogButtons(h("button.primary", null, submit))));
}

const timeInput = (ms) => h("input", { type: "datetime-local", required: true, step: 1, min: EARLIEST, max: LATEST, value: wallClock(ms).join("T") });

/** The instants that an input can mean. One that was left alone still means the instant that it was opened with. */
function instantsIn(input, opened_ms) {
  const wall_ms = Date.parse(`${input.value}Z`);
  return wall_ms === Date.parse(`${input.defaultValue}Z`) ? [opened_ms] : instantsAt(wall_ms);
}

const skipped = (input) => `There was no ${input.value.replace("T", " ")}: the clocks were put forward over it.`;
