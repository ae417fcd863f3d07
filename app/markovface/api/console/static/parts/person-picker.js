/** @import { Person, PersonDetail, PersonPage } from "api" */
import { call, path } from "../core/api.js";
import { button, div, field, html, isolated, settled, show, soft } from "../core/dom.js";
import { fullName } from "../core/wording.js";
import { portrait } from "./images.js";
import { Status } from "./status.js";

const SUGGESTIONS = 5;

/** A name field that suggests enrolled persons. One who is picked is known by id, whatever they are called later. */
export class PersonPicker {
  input = html("input", { maxlength: 200, autocomplete: "off", dir: "auto" });
  /** @type {Person | null} */
  #person = null;
  #status = new Status();
  #suggestions = div("suggestions");
  #except;

  /** @param {string} title @param {{required?: boolean, except?: string}} [options] */
  constructor(title, { required = true, except } = {}) {
    this.#except = except;
    this.input.required = required;
    this.node = div("stack tight", field(title, this.input), this.#suggestions, this.#status.node);
    const suggestSoon = settled(() => this.#suggest());
    this.input.addEventListener("input", (event) => {
      if (!(event instanceof InputEvent)) return;
      this.#person = null;
      this.#status.clear();
      show(this.#suggestions);
      suggestSoon();
    });
  }

  get person() {
    return this.#person;
  }

  /** Listeners get "input", as if it had been typed. */
  set person(person) {
    this.#status.clear();
    this.#person = person;
    this.input.value = person?.name ?? "";
    show(
      this.#suggestions,
      person && div("picked", portrait(person.id, person.name), soft(isolated(fullName(person)), " is enrolled.")),
    );
    this.input.dispatchEvent(new Event("input", { bubbles: true }));
  }

  /** Picks a person as they are now. One who is gone, or of another collection, is no longer picked. @param {string} id */
  load(id) {
    return this.#status.during("", async (isCurrent) => {
      /** @type {PersonDetail} */
      const person = await call("GET", path`persons/${id}`).catch((error) => {
        if (isCurrent() && error.code === "person_not_found") this.person = null;
        throw error;
      });
      if (isCurrent()) this.person = { ...person, samples: person.samples.length };
    });
  }

  /** The person, who must have been picked. */
  require() {
    if (!this.#person) throw new Error("Pick an enrolled person from the list under the name.");
    return this.#person;
  }

  /** As the API's enrollments take it. @returns {{person_id: string} | {name: string}} */
  get fields() {
    return this.#person ? { person_id: this.#person.id } : { name: this.input.value };
  }

  #suggest() {
    const search = this.input.value.trim();
    if (!search || this.#person) return;
    this.#status.during("", async (isCurrent) => {
      /** @type {PersonPage} */
      const { items } = await call("GET", "persons", { query: { search, limit: SUGGESTIONS }, optional: true }).catch(
        () => ({ items: [] }),
      );
      if (!isCurrent() || search !== this.input.value.trim()) return;
      const option = (/** @type {Person} */ person) =>
        button(
          [portrait(person.id, person.name), isolated(fullName(person))],
          () => {
            this.input.focus();
            this.person = person;
          },
          "picked",
        );
      show(this.#suggestions, items.filter(({ id }) => id !== this.#except).map(option));
    });
  }
}
