// Kept faces as a wall, and the dialog that corrects one.
/** @import { Sighting, SightingPage } from "api" */
/** @import { Options } from "../core/api.js" */
/** @import { Child } from "../core/dom.js" */
import { call, path, request } from "../core/api.js";
import { button, div, html, isolated, link, soft } from "../core/dom.js";
import { clock, fullName, moment } from "../core/wording.js";
import { confirmErasure, formDialog, openDialog } from "./dialog.js";
import { qualityBadge, thumbnail } from "./images.js";
import { Pager } from "./pager.js";
import { PersonPicker } from "./person-picker.js";

/** @param {string} id */
export const sightingImage = (id) => thumbnail(() => path`sightings/${id}/image`);

/** @param {Sighting} sighting */
const nameOf = ({ match }) => (match ? fullName(match) : "Unnamed");

/** @param {Sighting} sighting */
const placeOf = ({ source, start }) => [isolated(source), Boolean(start) && `, at ${clock(start ?? 0)}`];

/** Resolves, once it is closed, to whether the sighting has changed. @param {Sighting} sighting */
function inspect(sighting) {
  const { id, match, group_id: group } = sighting;
  const correct = (/** @type {string | null} */ person) =>
    call("PATCH", path`sightings/${id}`, { json: { person_id: person } });

  function name() {
    const picker = new PersonPicker("Name");
    return formDialog("Who is this?", picker.node, "Save", () => correct(picker.require().id));
  }
  function deny() {
    const text = match ? "It loses this name, and will not get it again." : "It leaves the group, and joins no other.";
    return formDialog(denial, html("p", {}, text), "Confirm", () => correct(null));
  }
  const erase = () =>
    confirmErasure("Erase this face?", "Its picture and its measures are erased.", () =>
      request("DELETE", path`sightings/${id}`),
    );
  /** @type {(text: string, act: () => Promise<boolean>, kind?: string) => HTMLElement} */
  const action = (text, act, kind) => button(text, async () => (await act()) && dialog.close("changed"), kind);

  const denial = match ? "Not this person" : "Not in this group";
  const facts = div(
    "stack tight",
    soft(placeOf(sighting)),
    soft(moment(sighting.seen_at)),
    match && soft(sighting.confirmed ? "Named by a user." : "Named by the service."),
    div("row", qualityBadge(sighting.quality)),
    match ? link("This person's page", `person/${match.person_id}`) : group && link("This group", `group/${group}`),
  );
  const actions = [
    action("This is…", name),
    (match || group) && action(denial, deny),
    action("Erase", erase, "danger"),
  ];
  const footer = html(
    "footer",
    {},
    div(
      "row end",
      actions,
      button("Close", () => dialog.close()),
    ),
  );
  const dialog = openDialog(nameOf(sighting), div("", div("body beside", sightingImage(id), facts), footer));
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "changed")));
}

/**
 * @param {(query: Options["query"]) => Promise<SightingPage>} fetch
 * @param {() => Child} empty
 * @param {() => unknown} [onchange] After a correction.
 * @returns {Pager<Sighting>}
 */
export function sightingWall(fetch, empty, onchange) {
  /** Of a file's path it shows only the name. @param {Sighting} sighting */
  function tile(sighting) {
    const caption = html(
      "span",
      { class: "caption" },
      html("b", {}, isolated(nameOf(sighting))),
      html("span", {}, placeOf({ ...sighting, source: sighting.source.replace(/^.*[\\/](?=[^\\/]+\.\w+$)/s, "") })),
      html("span", {}, moment(sighting.seen_at)),
    );
    return button(
      [sightingImage(sighting.id), caption],
      async () => {
        if (!(await inspect(sighting))) return;
        await wall.refresh();
        onchange?.();
      },
      "tile",
    );
  }
  const wall = new Pager({ noun: "sighting", kind: "wall", fetch, tile, empty });
  return wall;
}

/** A `fetch` for that wall, newest first. @param {Options["query"]} filter */
export const listed = (filter) => (/** @type {Options["query"]} */ paging) =>
  /** @type {Promise<SightingPage>} */ (call("GET", "sightings", { query: { sort: "newest", ...filter, ...paging } }));
