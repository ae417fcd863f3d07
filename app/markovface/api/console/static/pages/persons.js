/** @import { Person, PersonPage } from "api" */
/** @import { Page } from "../core/session.js" */
import { call } from "../core/api.js";
import { div, emptyState, heading, html, isolated, link, settled } from "../core/dom.js";
import { count } from "../core/wording.js";
import { portrait } from "../parts/images.js";
import { Pager } from "../parts/pager.js";

/** @param {Person} person */
function tile({ id, name, external_id, samples }) {
  const facts = html("span", {}, external_id && [isolated(external_id), ", "], count(samples, "photo"));
  return link(
    [portrait(id, name), html("span", { class: "caption" }, html("b", {}, isolated(name)), facts)],
    `person/${id}`,
    "tile",
  );
}

/** @returns {Page} */
export function personsPage() {
  const restart = settled(() => pager.restart());
  const search = html("input", {
    type: "search",
    maxlength: 200,
    "aria-label": "Search",
    placeholder: "A name, or a whole ID",
    oninput: restart,
  });
  const sort = html(
    "select",
    { "aria-label": "Order", onchange: restart },
    html("option", { value: "name" }, "By name"),
    html("option", { value: "newest" }, "Newest first"),
  );

  /** @param {{limit: number, cursor: string}} paging */
  async function fetch(paging) {
    const text = search.value.trim();
    /** @type {(query: object) => Promise<PersonPage>} */
    const list = (query) => call("GET", "persons", { query: { sort: sort.value, ...paging, ...query } });
    const byName = await list({ search: text });
    return byName.total || !text ? byName : list({ external_id: text });
  }

  const empty = () =>
    search.value
      ? emptyState("Nobody found", "No name holds this text, and it is nobody's ID.")
      : emptyState(
          "Nobody is enrolled yet",
          "A few photos of a person are enough.",
          link("Enroll somebody", "enroll", "button primary"),
        );
  const pager = new Pager({ noun: "person", kind: "wall", fetch, tile, empty });
  return {
    node: div("stack", heading("Persons", "Everybody who is enrolled.", search, sort), pager.node),
    enter: () => pager.refresh(),
    forget: () => pager.clear(),
  };
}
