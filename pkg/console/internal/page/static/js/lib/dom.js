// Makes elements. Strings become text nodes, so nothing that a user or a function wrote is ever parsed.

/** @typedef {Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | boolean | null | undefined | ((event: any) => unknown)>} Attributes */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} [attributes] A function, as in onclick, is a listener.
 * @param {...Child} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") {
      element.addEventListener(name.replace(/^on/, ""), value);
    } else if (value !== false && value !== null && value !== undefined) {
      element.setAttribute(name, value === true ? "" : String(value));
    }
  }
  element.append(...present(children));
  return element;
}

/** @param {Child[]} children */
function present(children) {
  return children.flatMap((child) => (child ? [typeof child === "string" ? new Text(child) : child] : []));
}

/**
 * Replaces only the children that differ, so that a refresh costs no selection. The focus stays with its data-key.
 * @param {Element} parent
 * @param {...Child} children
 */
export function fill(parent, ...children) {
  const key = parent.contains(document.activeElement) && document.activeElement?.getAttribute("data-key");
  const before = [...parent.childNodes];
  const wanted = present(children);
  if (wanted.some((node) => node.parentNode === parent)) {
    if (wanted.length !== before.length || wanted.some((node, i) => node !== before[i])) parent.replaceChildren(...wanted);
  } else {
    wanted.forEach((node, i) => {
      if (!before[i]) parent.append(node);
      else if (!before[i].isEqualNode(node)) before[i].replaceWith(node);
    });
    before.slice(wanted.length).forEach((node) => node.remove());
  }
  const again = key && parent.querySelector(`[data-key="${CSS.escape(key)}"]`);
  if (again instanceof HTMLElement) again.focus({ preventScroll: true });
}

/** @param {string} id An element of index.html. */
export function byId(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

let lastId = 0;

export function uniqueId() {
  return `id-${++lastId}`;
}
