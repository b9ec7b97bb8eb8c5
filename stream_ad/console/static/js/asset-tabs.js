// The views of one asset, between which its page switches.

import { h } from "./dom.js";
import { link, route } from "./state.js";

const VIEWS = { asset: "Now", diagnosis: "Diagnose", health: "Health", model: "Model" };
const SHARING_THE_PERIOD = ["asset", "diagnosis"]; // the others are about months, whatever is being looked at here

export function assetTabs(name) {
  const { page: current, query } = route();
  const { span, end, at, entry, fault } = query;
  function tab([page, label]) {
    const sharesPeriod = SHARING_THE_PERIOD.includes(page) && SHARING_THE_PERIOD.includes(current);
    const href = link(page, sharesPeriod ? { name, at, entry, fault, span, end } : { name });
    return h("a", { href, "aria-current": page === current && "page" }, label);
  }
  return h("nav.asset-tabs", { "aria-label": "Views of this asset" }, Object.entries(VIEWS).map(tab));
}
