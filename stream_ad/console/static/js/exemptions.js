// An asset's episodes that do not call: what operators have taught, and the routines that were recognised.

import { actionButton } from "./actions.js";
import { h } from "./dom.js";
import { DAY, HOUR, MINUTE, dated, plural } from "./format.js";
import { panel } from "./widgets.js";

export const exemptionsPanel = ({ name, exemptions }) =>
  exemptions.length > 0 && panel("Episodes that do not call", null, h("ul.exemptions", null, exemptions.map((exemption) => item(name, exemption))));

function item(asset, { number, description, since_ms, user, every_ms }) {
  const origin = every_ms ? `a routine, every ${period(every_ms)}, recognised` : `taught${user && ` by ${user}`}`;
  return h(
    "li",
    { key: number },
    h("div", null, h("p", null, description), h("p.detail", null, `Exemption ${number}: ${origin} on ${dated(since_ms)}`)),
    actionButton("unteach", { asset, exemption: number }, "Undo"),
  );
}

function period(ms) {
  if (ms % DAY === 0) return plural(ms / DAY, "day");
  const minutes = Math.round(ms / MINUTE);
  return [`${Math.floor((minutes * MINUTE) / HOUR)} h`, minutes % 60 > 0 && `${minutes % 60} min`].filter(Boolean).join(" ");
}
