// Builds elements. Strings only ever become text nodes or attribute values, so a name cannot become markup.

/** @typedef {Node | string | false | null | undefined | Children} Child */
/** @typedef {Child[]} Children */
/** @typedef {Record<string, unknown>} Attributes `on…` are listeners, and `style` is an object. */

/**
 * @template {HTMLElement | SVGElement} E
 * @param {E} node
 * @param {Attributes} attributes
 * @param {Children} children
 */
function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === false || value == null) continue;
    if (name.startsWith("on")) node.addEventListener(name.slice(2), /** @type {EventListener} */ (value));
    else if (name === "style") for (const [key, text] of Object.entries(value)) node.style.setProperty(key, text);
    else node.setAttribute(name, value === true ? "" : String(value));
  }
  node.append(...flattened(children));
  return node;
}

/** @type {(children: Children) => (Node | string)[]} */
const flattened = (children) => children.flatMap((child) => (Array.isArray(child) ? flattened(child) : child || []));

/** @type {<T extends keyof HTMLElementTagNameMap>(tag: T, attributes?: Attributes, ...children: Children) => HTMLElementTagNameMap[T]} */
export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

/** @type {<T extends keyof SVGElementTagNameMap>(tag: T, attributes?: Attributes, ...children: Children) => SVGElementTagNameMap[T]} */
export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** What a control is known by, across a redrawing. @param {Element} control */
const identity = (control) =>
  [
    control.closest("[data-id]")?.getAttribute("data-id"),
    control.tagName,
    control.hasAttribute("data-id") ? "" : (control.ariaLabel ?? control.textContent),
  ].join();

/**
 * Notes where the focus is. The function that it returns puts it back if it has been lost since: on the same control,
 * even if that was drawn anew, or else on the nearest thing that held it.
 */
export function rememberFocus() {
  const focused = document.activeElement;
  const wanted = focused && identity(focused);
  /** @type {Element[]} */
  const holders = [];
  for (let node = focused; node && node !== document.body; node = node.parentElement) holders.push(node);
  return () => {
    const now = document.activeElement;
    if (now !== document.body && now?.checkVisibility()) return;
    const holder = holders.find((node) => node.checkVisibility()) ?? null;
    const controls = [...(holder?.querySelectorAll("a, button, input, select") ?? [])];
    focus(controls.find((one) => identity(one) === wanted) ?? holder);
  };
}

/**
 * Replaces a node's children, without losing the focus. Those that stay are not touched, so the page does not jump.
 * @param {HTMLElement | SVGElement} node
 * @param {Children} children
 */
export function show(node, ...children) {
  const restore = node.contains(document.activeElement) ? rememberFocus() : null;
  const wanted = flattened(children).map((child) => (typeof child === "string" ? new Text(child) : child));
  const kept = new Set(wanted);
  for (const old of [...node.childNodes]) if (!kept.has(old)) old.remove();
  let next = node.firstChild;
  for (const child of wanted) {
    if (child === next) next = next.nextSibling;
    else node.insertBefore(child, next);
  }
  restore?.();
}

/** Any element takes the focus, and the page does not move. @param {Element | null} node */
export function focus(node) {
  if (!(node instanceof HTMLElement || node instanceof SVGElement)) return;
  if (node.tabIndex < 0) node.tabIndex = -1;
  node.focus({ preventScroll: true });
}

/** @type {(kind: string, ...children: Children) => HTMLDivElement} */
export const div = (kind, ...children) => html("div", { class: kind }, children);

/** @type {(...children: Children) => HTMLElement} */
export const soft = (...children) => html("p", { class: "soft" }, children);

/** A user's text, which cannot change the direction of the text around it. @param {string} text */
export const isolated = (text) => html("bdi", {}, text);

/**
 * The second click of a double click does nothing.
 * @type {(text: Child, act: () => unknown, kind?: string, label?: string) => HTMLButtonElement}
 */
export const button = (text, act, kind, label) =>
  html(
    "button",
    {
      type: "button",
      class: kind,
      "aria-label": label,
      onclick: (/** @type {MouseEvent} */ event) => event.detail < 2 && act(),
    },
    text,
  );

/** @type {(text: Child, address: string, kind?: string) => HTMLAnchorElement} */
export const link = (text, address, kind) => html("a", { href: `#${address}`, class: kind }, text);

/** @type {(title: string, control: HTMLElement, hint?: string) => HTMLElement} */
export const field = (title, control, hint) =>
  div("field", html("label", {}, html("span", {}, title), control), hint && soft(hint));

/** @type {(title: Child, text: Child, ...actions: Children) => HTMLElement} */
export const heading = (title, text, ...actions) =>
  div("heading", div("", html("h1", {}, title), soft(text)), div("row", actions));

/** @type {(title: string, text: Child, ...actions: Children) => HTMLElement} */
export const emptyState = (title, text, ...actions) =>
  div("empty", html("p", { class: "title" }, title), soft(text), div("row", actions));

/** @type {(titles: string[], rows: Children[]) => HTMLElement} */
export function table(titles, rows) {
  const cell = (/** @type {Child} */ one) => (one instanceof HTMLTableCellElement ? one : html("td", {}, one));
  const head = titles.map((title) => html("th", { scope: "col" }, title));
  const body = rows.map((cells) => html("tr", {}, cells.map(cell)));
  return div("scroll", html("table", {}, html("thead", {}, html("tr", {}, head)), html("tbody", {}, body)));
}

/** @type {(share: number, text: string) => HTMLElement} */
export const bar = (share, text) => html("td", { class: "bar", style: { "--value": share } }, text);

/** @param {number} milliseconds */
export const pause = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

/** Calls `act` once the typing has paused. @param {() => unknown} act */
export function settled(act) {
  let timer = 0;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(act, 250);
  };
}
