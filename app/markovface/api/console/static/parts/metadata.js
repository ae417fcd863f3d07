import { button, div, focus, html } from "../core/dom.js";

/** @param {unknown} value */
export const valueText = (value) => (typeof value === "string" ? value : JSON.stringify(value));

/** A person's metadata as rows of text. A value that is not text keeps its type unless it is edited. */
export class MetadataEditor {
  hasChanged = false;
  /** @type {Set<{key: HTMLInputElement, text: HTMLInputElement, first: unknown}>} */
  #rows = new Set();
  #list = div("stack tight");
  #add = button("Add a detail", () => focus(this.#addRow("", "")), "quiet");
  node = div("stack tight", this.#list, div("row", this.#add));

  /** @param {Record<string, unknown>} metadata */
  constructor(metadata = {}) {
    for (const [key, value] of Object.entries(metadata)) this.#addRow(key, value);
    this.node.addEventListener("input", () => {
      this.hasChanged = true;
    });
  }

  get value() {
    const rows = [...this.#rows].filter(({ key, text }) => key.value || text.value);
    const pairs = rows.map(({ key, text, first }) => [
      key.value,
      text.value === text.dataset.first ? first : text.value,
    ]);
    const metadata = Object.fromEntries(pairs);
    if ("" in metadata || Object.keys(metadata).length < rows.length)
      throw new Error("Give each detail a label of its own.");
    return metadata;
  }

  /** @type {(name: string, first: unknown) => HTMLElement} */
  #addRow(name, first) {
    const key = html("input", { value: name, "aria-label": "Label", placeholder: "Label, such as team" });
    const text = html("input", { value: valueText(first), "aria-label": "Value", placeholder: "Value" });
    text.dataset.first = text.value;
    const row = { key, text, first };
    const line = div(
      "pair",
      key,
      text,
      button(
        "×",
        () => {
          this.#rows.delete(row);
          this.hasChanged = true;
          line.remove();
          focus(this.#add);
        },
        "quiet",
        "Remove this detail",
      ),
    );
    this.#rows.add(row);
    this.#list.append(line);
    return key;
  }
}
