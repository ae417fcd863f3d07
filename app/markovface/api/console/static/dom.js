// Builds elements. Strings only ever become text nodes or attribute values, so a name cannot become markup.

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") for (const pair of Object.entries(value)) node.style.setProperty(...pair);
    else if (value !== false && value != null) node.setAttribute(name, value === true ? "" : value);
  }
  return show(node, ...children);
}

export const html = (tag, attributes = {}, ...children) => fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

/** Replaces a node's children. Lists are flattened, and null and false are left out. */
export function show(node, ...children) {
  node.replaceChildren(...children.flat(Infinity).filter((child) => child != null && child !== false));
  return node;
}

export const button = (text, onclick, kind) => html("button", { type: "button", class: kind, onclick }, text);

export const heading = (title, text) => html("div", {}, html("h1", {}, title), html("p", { class: "soft" }, text));

export const table = (titles, rows) =>
  html("div", { class: "scroll" }, html("table", {},
    html("thead", {}, html("tr", {}, titles.map((title) => html("th", { scope: "col" }, title)))),
    html("tbody", {}, rows.map((cells) => html("tr", {}, cells.map((c) => (c?.tagName === "TD" ? c : html("td", {}, c))))))));

export const bar = (value, text) => html("td", { class: "bar", style: { "--value": value } }, text);

export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;
