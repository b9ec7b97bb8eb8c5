// The views of one asset, between which its page switches.

import { h } from "./dom.js";
import { link, route } from "./state.js";

const VIEWS = { asset: "Now", diagnosis: "Diagnose", health: "Health", model: "Model" };

export const assetTabs = (name) =>
  h(
    "nav.asset-tabs",
    { "aria-label": "Views of this asset" },
    Object.entries(VIEWS).map(([page, label]) => h("a", { href: link(page, { name }), "aria-current": page === route().page && "page" }, label)),
  );
