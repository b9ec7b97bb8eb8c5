// What an operator can do: the buttons, the dialog that says what will happen and asks why, and sending it.

import { request } from "./api.js";
import { ENGINEERS_ACTIONS } from "./commissioning.js";
import { closeDialog, dialogButtons, field, openDialog } from "./dialog.js";
import { h } from "./dom.js";
import { count } from "./format.js";
import { preference, reportFailure, state } from "./state.js";
import { nameField, rememberName } from "./user.js";

export const ACTIONS = {
  acknowledge: { label: "Acknowledge", done: "Acknowledged" },
  shelve: {
    label: "Shelve",
    done: "Shelved",
    needsReason: true,
    effect: ["This alarm is not announced for the time you choose. If the asset is still abnormal then, it comes back unacknowledged."],
  },
  unshelve: { label: "Unshelve", done: "Unshelved" },
  confirm: {
    label: "Confirm fault",
    done: "Confirmed as a fault",
    effect: ["Acknowledges the alarm and records it as a real fault. It is exported as a label for backtests."],
  },
  dismiss: {
    label: "False alarm",
    done: "Marked as a false alarm",
    effect: ["Acknowledges the alarm and records it as false. By itself that teaches nothing, so the same behaviour will alarm again."],
  },
  teach: { label: "False alarm, and teach", done: "Taught as a false alarm" },
  unteach: {
    label: "Undo exemption",
    done: "Undid exemption",
    effect: ["Such episodes call again, and one that stands now calls at once. A routine that is undone is not recognised again."],
  },
  accept: {
    label: "Accept as normal",
    done: "Accepted as normal",
    needsReason: true,
    effect: [],
  },
  undo_accept: {
    label: "Undo accept",
    done: "Went back to the former model",
    effect: ["The asset goes back to what it had learnt before the last “Accept as normal” or “Learn again”. If its behaviour is abnormal by that, it will alarm."],
  },
  ignore_sensor: {
    label: "Ignore sensor",
    done: "Ignored sensor",
    needsReason: true,
    effect: ["This sensor raises no alarm until somebody watches it again, and an alarm that has no other cause ends. The asset's other sensors are still watched."],
  },
  watch_sensor: { label: "Watch again", done: "Watched sensor again" },
  map_sensor: {
    label: "Map new name",
    done: "Mapped a new name to",
    effect: ["For a tag that was renamed. Readings under the new name count as this sensor's from now on. It keeps its old name, its limits and all that was learnt of it. You can undo this on the asset's page."],
  },
  unmap_sensor: {
    label: "Undo mapping",
    done: "Undid the mapping of",
    effect: ["The new name becomes a sensor of its own again, and this sensor is missing unless readings come under its old name."],
  },
  relearn: {
    label: "Learn again",
    done: "Started a new warm-up",
    needsReason: true,
    effect: ["The asset learns what is normal anew from its next readings, so make sure that it is healthy now. Its former model watches until the new one is ready. You can undo it on the asset's page."],
  },
  take_out_of_service: {
    label: "Take out of service",
    done: "Taken out of service",
    needsReason: true,
    effect: ["The asset announces no alarm of any kind until somebody returns it to service."],
  },
  return_to_service: { label: "Return to service", done: "Returned to service" },
  retire: {
    label: "Retire",
    done: "Retired",
    needsReason: true,
    effect: ["For an asset that is gone for good. Its alarms end, what was learnt of it is forgotten, and it leaves the overview. Its history stays. If it sends a reading again, it starts a new warm-up."],
  },
  comment: { label: "Comment", done: "Commented", needsReason: true, effect: ["Adds a note to the journal, and changes nothing else."] },
};

const HIDES_A_FAULT = "Do this after a deliberate change, such as a new set point. If this is a fault, accepting it hides the fault. You can undo it on the asset's page.";
const ACCEPTING = {
  anomaly: ["This alarm ends, and the same behaviour will not alarm again. The asset learns it from its next readings, and meanwhile watches all but the accepted sensors. Its earlier behaviour stays normal too.", HIDES_A_FAULT],
  stuck_sensor: ["This alarm ends, and these sensors may hold still without being called stuck.", HIDES_A_FAULT],
  drifted_baseline: ["This alarm ends, and lasting changes are measured from the asset's present behaviour from now on.", HIDES_A_FAULT],
  missing_sensor: [
    "This alarm ends, and these sensors are listed as not watched until they come back. If they have had such a gap before, gaps like it no longer call.",
    "Do this for a sensor that is gone for good, or that is empty at times. For one that awaits repair, shelve the alarm. If its tag was renamed, map the new name.",
  ],
};

const TEACHING =
  "Do not call again for episodes like this one: on these sensors, up to half as large again and twice as long. They stay in the journal, and you can undo this on the asset's page.";

const SHELVES = [[900, "15 minutes"], [3600, "1 hour"], [8 * 3600, "8 hours"], [86_400, "1 day"], [7 * 86_400, "7 days"], [30 * 86_400, "30 days"]];

export const mayAct = () => ["operator", "engineer"].includes(state.live?.user.role);

export const mayEngineer = () => state.live?.user.role === "engineer";

/** The actions that suit an alarm as it stands, most usual first. A `frozen` model accepts nothing but a gap. */
export function actionsFor(alarm, frozen = alarm.frozen) {
  const shown = ["unacknowledged", "acknowledged", "returned"].includes(alarm.state);
  const judged = alarm.kind === "anomaly" && (shown || alarm.state === "shelved");
  const learnable = alarm.kind in ACCEPTING && alarm.active && (!frozen || alarm.kind === "missing_sensor");
  return [
    ["unacknowledged", "returned"].includes(alarm.state) && "acknowledge",
    shown && "shelve",
    alarm.state === "shelved" && "unshelve",
    alarm.state === "out_of_service" && "return_to_service",
    judged && alarm.verdict !== "fault" && "confirm",
    judged && alarm.verdict !== "false_alarm" && "dismiss",
    learnable && (shown || alarm.state === "shelved") && "accept",
    "comment",
  ].filter(Boolean);
}

export const target = (alarm) => ({ asset: alarm.asset, kind: alarm.kind, alarm_id: alarm.id || null });

/** The button for an action on a target: {asset} and, as the action needs, {kind, alarm_id}, {sensor} or {exemption}. */
export function actionButton(action, on, label = ACTIONS[action].label) {
  if (!mayAct()) return null;
  const order = { ...on, action };
  const isThis = (sent) => Object.entries(order).every(([field, value]) => sent[field] === value);
  const asOffered = (sent) => (sent.action === "teach" ? { ...sent, action: "dismiss" } : sent);
  const pending = state.live.tickets.some((ticket) => ticket.state === "pending" && isThis(asOffered(ticket.order)));
  return h(
    action === "acknowledge" ? "button.primary" : "button",
    {
      key: action,
      "data-order": JSON.stringify(order),
      disabled: state.live.cannot_act !== null,
      "aria-busy": pending && "true",
      onclick: () => pending || (ACTIONS[action].effect ? ask(order, action === "undo_accept" ? label : ACTIONS[action].label) : sendNow(order)),
    },
    pending ? "Pending…" : label,
  );
}

/** A button that offers `actions` in a dialog, and after them the button that `last` makes. */
export function moreButton(actions, on, last) {
  const offer = () => openDialog(on.asset, h("div.choices", null, actions.map((action) => actionButton(action, on)), last?.()), dialogButtons());
  return mayAct() && h("button", { key: "more", "data-order": JSON.stringify(on), "aria-label": `More actions for ${on.asset}`, onclick: offer }, "More…");
}

/** The `label` of an operator's or an engineer's action, and its words once it is `done`. */
export const wordsFor = (action) => ACTIONS[action] ?? ENGINEERS_ACTIONS[action];

/** An action in words, such as "ignore sensor flow, pump-1". */
export const inWords = ({ action, sensor, asset }) => `${wordsFor(action).label.toLowerCase()}${sensor ? ` ${sensor}` : ""}, ${asset}`;

/** Sends orders that need no dialog, up to the first that fails. */
export async function sendNow(...orders) {
  closeDialog();
  for (const [index, order] of orders.entries()) {
    try {
      await send(order);
    } catch (error) {
      const others = orders.length - index - 1;
      return reportFailure(`Not sent: ${inWords(order)}${others ? ` and ${count(others)} more` : ""}. ${error.message}`);
    }
  }
}

async function send(order) {
  await request("api/actions", { method: "POST", body: { ...order, user: preference("user") } });
  if (state.failure) reportFailure(null);
}

/** The dialog of an action. Its `fields` complete the order. */
export function ask(order, label, fields = []) {
  const { effect, needsReason } = ACTIONS[order.action];
  const shelves = SHELVES.map(([value, text]) => h("option", { value, selected: value === 3600 }, text));
  const reasonLabel = order.action === "comment" ? "Comment" : "Reason";
  const problem = h("p.problem", { role: "alert" });
  const submit = h("button.primary", null, label);

  async function onsubmit(event) {
    event.preventDefault();
    const { user, ...answers } = Object.fromEntries(new FormData(event.target));
    if (needsReason && !answers.reason.trim()) return problem.replaceChildren(`A ${reasonLabel.toLowerCase()} needs more than spaces.`);
    if (user !== undefined) rememberName(user);
    submit.disabled = true;
    await send({ ...order, ...answers }).then(closeDialog, (error) => problem.replaceChildren(`Not sent. ${error.message}`));
    submit.disabled = false;
  }

  openDialog(
    `${label}: ${order.sensor ? `${order.sensor} of ` : ""}${order.asset}`,
    h(
      "form",
      { onsubmit },
      order.action === "accept" && ACCEPTING[order.kind].map((text) => h("p", null, text)),
      effect.map((text) => h("p", null, text)),
      fields,
      order.action === "shelve" && field("For", h("select", { name: "duration_s" }, shelves)),
      field(
        needsReason ? reasonLabel : `${reasonLabel} (optional)`,
        h("input", { name: "reason", required: needsReason, maxlength: 2000, autocomplete: "off", autofocus: true }),
      ),
      order.action === "dismiss" && h("label.option", null, h("input", { type: "checkbox", name: "action", value: "teach" }), TEACHING),
      state.live.user.through === "loopback" && nameField(),
      problem,
      dialogButtons(submit),
    ),
  );
}
