/** @import { PersonDetail } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, path, request } from "../core/api.js";
import { button, div, field, heading, html, isolated, link, show, soft } from "../core/dom.js";
import { count, day } from "../core/wording.js";
import { detailPage } from "../parts/detail-page.js";
import { confirmErasure, formDialog } from "../parts/dialog.js";
import { portrait } from "../parts/images.js";
import { MetadataEditor, valueText } from "../parts/metadata.js";
import { PersonPicker } from "../parts/person-picker.js";
import { listed, sightingWall } from "../parts/sightings.js";
import { Status } from "../parts/status.js";
import { sampleCard } from "./sample.js";

/** @param {PersonDetail} person */
function edit(person) {
  const name = html("input", { value: person.name, required: true, maxlength: 200, dir: "auto" });
  const externalId = html("input", { value: person.external_id, maxlength: 200 });
  const metadata = new MetadataEditor(person.metadata);
  return formDialog("Edit", [field("Name", name), field("Your own ID", externalId), metadata.node], "Save", () => {
    const json = {
      name: name.value,
      external_id: externalId.value.trim() || null,
      ...(metadata.hasChanged && { metadata: metadata.value }),
    };
    return call("PATCH", path`persons/${person.id}`, { json });
  });
}

/** @param {PersonDetail} person */
function merge({ id, name }) {
  const other = new PersonPicker("The other name", { except: id });
  const text = html(
    "p",
    {},
    "The other person's photos and sightings go to ",
    isolated(name),
    ", and the other is erased. This cannot be undone.",
  );
  return formDialog("One person under two names", [text, other.node], "Merge", () =>
    call("POST", path`persons/${id}/merge`, { json: { person_id: other.require().id } }),
  );
}

/** @param {PersonDetail} person */
async function erase({ id, name }) {
  const text = "Their photos, details and sightings are erased.";
  if (await confirmErasure(`Erase ${name}?`, text, () => request("DELETE", path`persons/${id}`)))
    location.hash = "persons";
}

/** @returns {Page} */
export function personPage() {
  const [status, body] = [new Status(), div("stack")];

  /** @param {string} id */
  function load(id) {
    return status.during(body.childElementCount ? "" : "Loading…", async (isCurrent) => {
      /** @type {PersonDetail} */
      const person = await call("GET", path`persons/${id}`);
      if (isCurrent() && location.hash === `#person/${id}`) draw(person);
    });
  }

  /** @param {PersonDetail} person */
  function draw(person) {
    const { id, name, external_id, metadata, samples } = person;
    const facts = [...(external_id ? [["ID", external_id]] : []), ...Object.entries(metadata)];
    const seen = sightingWall(listed({ person_id: id }), () =>
      soft("Not seen in the ", link("archive", "archive"), " yet."),
    );
    const text = samples.length
      ? `${count(samples.length, "photo")}, enrolled on ${day(person.created_at)}.`
      : "Without photos this person is never recognised.";
    const actions = [
      link("Add photos", `enroll/${id}`, "button primary"),
      button("Edit", async () => (await edit(person)) && load(id)),
      button("Merge", async () => (await merge(person)) && load(id)),
      button("Erase person", () => erase(person), "danger"),
    ];
    show(
      body,
      div("profile", portrait(id, name), heading(isolated(name), text, actions)),
      facts.length > 0 &&
        html(
          "dl",
          { class: "facts" },
          facts.map(([key, value]) =>
            div("", html("dt", {}, isolated(key)), html("dd", {}, isolated(valueText(value)))),
          ),
        ),
      samples.length > 0 && [
        html("h2", {}, "Photos"),
        div(
          "tiles",
          samples.map((sample) => sampleCard(id, sample, () => load(id))),
        ),
      ],
      html("h2", {}, "Seen"),
      seen.node,
    );
    seen.refresh();
  }

  return detailPage({ back: link("← All persons", "persons"), status, body, load });
}
