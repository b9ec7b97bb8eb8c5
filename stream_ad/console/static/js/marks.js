// How an alarm looks everywhere. Shape and letter repeat the priority's colour; fill and words repeat the state.

import { caseOf, caseTag } from "./case-tags.js";
import { h } from "./dom.js";
import { PRIORITIES, STATES, time } from "./format.js";
import { link } from "./state.js";

const SHAPES = {
  high: { outline: "M3 3h18v18H3z", baseline: 16 },
  medium: { outline: "M12 1.5 24 21.5H0z", baseline: 19 },
  low: { outline: "M12 1 23 12 12 23 1 12z", baseline: 16 },
};

/** An exempt anomaly is stored as acknowledged, though nobody has had to see it. */
const isExempt = ({ state, exemption }) => state === "acknowledged" && Boolean(exemption);

export function mark(alarm) {
  const { priority } = alarm;
  const { outline, baseline } = SHAPES[priority];
  return h(
    "svg.mark",
    { ...tint(alarm), viewBox: "0 0 24 24", role: "img", "aria-label": `${PRIORITIES[priority]} priority` },
    h("path", { d: outline }),
    h("text", { x: 12, y: baseline }, PRIORITIES[priority][0]),
  );
}

/** The attributes from which an element takes an alarm's colour. */
export const tint = (alarm) => ({ "data-priority": alarm.priority, "data-state": isExempt(alarm) ? "exempt" : alarm.state });

/** An alarm's state, and who has it. Within a link, its case is not `linked`. */
export function stateLine(alarm, { linked = true } = {}) {
  const details = [
    alarm.state === "shelved" && alarm.shelved_until_ms && `until ${time(alarm.shelved_until_ms)}`,
    alarm.state === "shelved" && !alarm.active && "condition has ended",
    isExempt(alarm) && `within exemption ${alarm.exemption}`,
    silencedBy(alarm),
    alarm.stale && "stale: no readings confirm it",
    { fault: "confirmed fault", false_alarm: "false alarm" }[alarm.verdict],
  ];
  return [h("span.state", null, isExempt(alarm) ? "No call" : STATES[alarm.state]), details.map((text) => text && h("span.detail", null, text)), caseTag(caseOf(alarm), { linked })];
}

/** Who shelved an alarm or took it out of service, and why. */
export const silencedBy = ({ silenced_by, silence_reason }) =>
  [silenced_by && `by ${silenced_by}`, silence_reason && `“${silence_reason}”`].filter(Boolean).join(": ");

/** A name breaks after its slashes, so that it is shown whole: its end is often all that tells it from others. */
export const breakable = (name) => name.split(/(?<=\/)/).flatMap((part, index) => (index ? [h("wbr"), part] : [part]));

/** A link to an alarm's asset or, for an outage, to the overview of silent assets. */
export const assetLink = (alarm) =>
  h("a.name", { href: alarm.members ? link("overview", { condition: "no_data" }) : link("asset", { name: alarm.asset }) }, breakable(alarm.asset));

/** A link to the trends of a fault that is over. */
export const faultLink = ({ asset, id, raised_ms }) => h("a.name", { href: link("asset", { name: asset, at: raised_ms, fault: id }) }, breakable(asset));
