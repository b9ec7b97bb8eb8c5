// The entries of a chart's legend.

import { h } from "./dom.js";

/** A sample of a line, a band or a dot, which the style sheets draw by its `name`, and what it stands for. */
export const legendKey = (name, label) => h("span.key", { "data-key": name }, label);
