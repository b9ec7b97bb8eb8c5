// The line under the header: the branch to which the console is narrowed, how to choose another, and what stands elsewhere.

import { address, request } from "./api.js";
import { branchInWords, branchLink, levelsOf } from "./branch-tree.js";
import { closeDialog, dialogButtons, openDialog } from "./dialog.js";
import { h, patch } from "./dom.js";
import { PRIORITIES, count, plural } from "./format.js";
import { mark } from "./marks.js";
import { isLive, link, route } from "./state.js";
import { empty, icon, notice } from "./widgets.js";

/** The same page for another branch. An asset's page belongs to no branch, so it leads to the overview. */
function linkTo(branch) {
  const { page, query } = route();
  return query.name ? link("overview", { branch }) : link(page, { ...query, offset: null, branch });
}

export function branchBar(live) {
  const levels = levelsOf(route().query.branch);
  if (!levels.length && !live.has_branches) return null;
  const crumb = (label, depth) => h("a", { href: linkTo(levels.slice(0, depth).join("/")), "aria-current": depth === levels.length && "location" }, label);
  return h(
    "div.branch-bar",
    { "data-narrowed": levels.length > 0 },
    h(
      "nav.crumbs",
      { "aria-label": "Branch of the plant" },
      crumb("Whole plant", 0),
      levels.map((level, index) => [icon("chevron"), crumb(level, index + 1)]),
      levels.length > 0 && h("span.only", null, "this branch only"),
    ),
    h("button", { onclick: chooseBranch }, icon("tree"), "Choose a branch"),
    live.branch && elsewhere(live),
  );
}

export const unacknowledgedElsewhere = ({ elsewhere }) => Object.values(elsewhere).reduce((sum, { unacknowledged }) => sum + unacknowledged, 0);

function elsewhere(live) {
  const standing = Object.keys(PRIORITIES).filter((priority) => live.elsewhere[priority].standing);
  if (!standing.length) return h("span.elsewhere", null, isLive() ? "No alarm elsewhere" : "Elsewhere: unknown");
  const total = standing.reduce((sum, priority) => sum + live.elsewhere[priority].standing, 0);
  const marks = standing.map((priority) => mark({ priority, state: live.elsewhere[priority].unacknowledged ? "unacknowledged" : "acknowledged" }));
  return h("a.elsewhere", { href: link("alarms", { branch: null }) }, marks, `${plural(total, "alarm")} elsewhere`);
}

function chooseBranch() {
  const found = h("div.found", { onclick: (event) => event.target.closest("a") && closeDialog() });
  const box = h("input", { type: "search", placeholder: "Search branches", "aria-label": "Search branches", oninput: look });

  async function look() {
    const search = box.value;
    const content = await request(address("api/branches", { search })).then(choices, (error) => notice(error.message));
    if (search === box.value) patch(found, content);
  }

  openDialog("Choose a branch", box, found, dialogButtons());
  look();
}

function choices({ branches, total }) {
  const inTreeOrder = branches.toSorted((one, other) => branchInWords(one.branch).localeCompare(branchInWords(other.branch), "en", { numeric: true }));
  return [
    h("a.whole", { href: linkTo(null) }, "Whole plant"),
    inTreeOrder.map((summary) => branchLink(summary, branchInWords(summary.branch), linkTo(summary.branch))),
    !total && empty("No branch matches."),
    total > branches.length && h("p.detail", null, `${count(total - branches.length)} more are not listed. Search for a part of the name.`),
  ];
}
