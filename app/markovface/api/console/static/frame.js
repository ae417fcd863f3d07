/** @import { CollectionPage, Info } from "api" */
/** @import { Child } from "./core/dom.js" */
import { call, isDueTo } from "./core/api.js";
import { button, div, field, html, link, show, soft, svg } from "./core/dom.js";
import { session } from "./core/session.js";

// Each section's title, and the outline of its icon.
const SECTIONS = {
  recognise: ["Recognise", "M3 8V3h5M16 3h5v5M21 16v5h-5M8 21H3v-5M9 9v2M15 9v2M9 15q3 3 6 0"],
  enroll: ["Enroll", "M14 8a4 4 0 1 0-8 0 4 4 0 0 0 8 0M3 21a7 6 0 0 1 14 0M19 7v6M16 10h6"],
  video: ["Video", "M3 6h13v12H3zM16 11l5-3v8l-5-3"],
  persons: ["Persons", "M13 8a4 4 0 1 0-8 0 4 4 0 0 0 8 0M2 21a7 6 0 0 1 14 0M16 4a4 4 0 0 1 0 8M19 16q3 2 3 5"],
  archive: ["Archive", "M3 4h18v5H3zM5 9v11h14V9M10 13h4"],
  search: ["Search", "M17 10a7 7 0 1 0-14 0 7 7 0 0 0 14 0M15 15l6 6"],
  settings: ["Settings", "M3 7h18M3 17h18M8 4v6M16 14v6"],
};

/** Text between backticks is a command or a name. @param {string} text */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

/** What stands around every page: the sections, the collection, the key and the service's notices. */
export class Frame {
  main = html("main", { tabindex: -1 });
  #notices = html("aside", { "aria-label": "Notices" });
  #collections = div("collection");
  #version = soft();
  #forget = button("Forget key", () => session.use(null, session.collection), "quiet");
  #links = Object.entries(SECTIONS).map(([name, [title, d]]) =>
    link([svg("svg", { viewBox: "0 0 24 24", "aria-hidden": "true" }, svg("path", { d })), title], name),
  );
  /** @type {Set<string>} */
  #dismissed = new Set(JSON.parse(sessionStorage.getItem("dismissed") ?? "[]"));
  #latest = 0;

  constructor() {
    const brand = div("brand", html("img", { src: "console/icon.svg", alt: "" }), html("span", {}, "markovface"));
    const about = div("about", this.#forget, html("a", { href: "docs" }, "API"), this.#version);
    const header = html(
      "header",
      {},
      brand,
      this.#collections,
      html("nav", { "aria-label": "Sections" }, this.#links),
      about,
    );
    document.body.append(header, div("content", this.#notices, this.main));
    for (const type of ["change", "touch"]) session.addEventListener(type, () => this.#refresh());
  }

  /** @type {(section: string, page: Child) => void} */
  show(section, page) {
    this.main.replaceChildren();
    show(this.main, page);
    for (const one of this.#links) one.ariaCurrent = one.hash === `#${section}` ? "page" : null;
    this.#refresh();
  }

  /** A page reports its own faults, so these requests fail in silence. */
  async #refresh() {
    const turn = ++this.#latest;
    this.#forget.hidden = !session.key;
    try {
      /** @type {CollectionPage} */
      const { items } = await call("GET", "collections", { query: { limit: 1000 }, optional: true }).catch((error) => {
        if (isDueTo(error, "forbidden")) return { items: session.collection ? [{ name: session.collection }] : [] };
        throw error;
      });
      if (turn !== this.#latest) return;
      this.#showCollections(items.map(({ name }) => name));
      /** @type {Info} */
      const info = await call("GET", "info", { optional: true });
      if (turn === this.#latest) this.#showInfo(info);
    } catch (error) {
      if (isDueTo(error, "unauthorized") && !session.key) show(this.#collections);
    }
  }

  /** @param {string[]} names Those that the key may list. */
  #showCollections(names) {
    if (session.collection && !names.includes(session.collection)) session.use(session.key, names[0]);
    const current = session.collection ?? names[0];
    const options = names.map((name) => html("option", { value: name, selected: name === current }, name));
    /** @type {HTMLSelectElement} */
    const select = html(
      "select",
      {
        "aria-label": "Collection",
        onchange: () => session.use(session.key, select.value),
      },
      options,
    );
    show(this.#collections, names.some((name) => name !== "default") && field("Collection", select));
  }

  /** @param {Info} info */
  #showInfo(info) {
    const dismiss = (/** @type {string} */ code) => {
      sessionStorage.setItem("dismissed", JSON.stringify([...this.#dismissed.add(code)]));
      this.#showInfo(info);
    };
    const notices = info.notices.filter(({ code }) => !this.#dismissed.has(code));
    show(this.#version, `${info.version}, ${info.features}`);
    show(
      this.#notices,
      notices.map(({ code, detail }) =>
        div(
          "notice caution",
          html("span", {}, withCode(detail)),
          button("×", () => dismiss(code), "quiet", "Dismiss"),
        ),
      ),
    );
  }
}
