// Names a tenant in the operator's tables.

import { h } from "../lib/dom.js";

/**
 * @param {{namespace: string, owner?: string}} tenant
 * @param {...import("../lib/dom.js").Child} more
 */
export function tenantCell({ namespace, owner }, ...more) {
  return h("div", { class: "tenant" }, h("span", { class: "name" }, namespace), owner && h("p", { class: "hint" }, `Owner: ${owner}`), ...more);
}
