/** @import { Collection } from "api" */
import { call, path, request } from "../core/api.js";
import { button, div, field, html, isolated, soft, table } from "../core/dom.js";
import { count, oneIn } from "../core/wording.js";
import { formDialog } from "../parts/dialog.js";

/** Makes a collection, or changes the one given. @param {Collection} [collection] */
function describe(collection) {
  /** @type {(value: number | null | undefined, min: number, step?: string) => HTMLInputElement} */
  const number = (value, min, step) => html("input", { type: "number", value, min, step });
  const rate = collection?.false_match_rate;
  const name = html("input", { required: true, maxlength: 64, pattern: "[^\\/]+" });
  const odds = number(rate && Number((1 / rate).toPrecision(12)), 10, "any");
  const [face, days] = [number(collection?.min_face, 1), number(collection?.keep_days, 1)];
  const fields = [
    !collection && field("Name", name),
    field("Name at most one stranger in", odds, "Higher is stricter, and misses more. Empty is the service's setting."),
    field("Smallest face, in pixels", face, "Smaller is slower. Empty is the service's setting."),
    field(
      "Keep sightings for days",
      days,
      "Older ones are erased for good, from the moment you save. Empty keeps them.",
    ),
  ];
  return formDialog(collection?.name ?? "New collection", fields, "Save", () => {
    const json = {
      false_match_rate: 1 / odds.valueAsNumber || null,
      min_face: face.valueAsNumber || null,
      keep_days: days.valueAsNumber || null,
    };
    if (collection) return call("PATCH", path`collections/${collection.name}`, { json });
    return call("POST", "collections", { json: { ...json, name: name.value } });
  });
}

/** @param {Collection} collection */
function erase({ name, persons, sightings }) {
  const typed = html("input", { required: true, autocomplete: "off" });
  const text = `This erases ${count(persons, "person")}, ${count(sightings, "sighting")} and its keys, and cannot be undone.`;
  return formDialog(
    `Erase ${name}?`,
    [html("p", {}, text), field("Type its name", typed)],
    "Erase",
    () => {
      if (typed.value.trim().normalize() !== name) throw new Error("That is not its name.");
      return request("DELETE", path`collections/${name}`);
    },
    { kind: "danger" },
  );
}

/** @type {(collections: Collection[], mayAdminister: boolean, onchange: () => unknown) => HTMLElement} */
export function collectionsCard(collections, mayAdminister, onchange) {
  /** @type {(text: string, act: () => Promise<boolean>, kind: string, label?: string) => HTMLElement} */
  const action = (text, act, kind, label) => button(text, async () => (await act()) && onchange(), kind, label);
  const rows = collections.map((one) => [
    isolated(one.name),
    one.persons.toLocaleString(),
    one.sightings.toLocaleString(),
    one.false_match_rate ? oneIn(one.false_match_rate) : "Default",
    one.min_face ? count(one.min_face, "pixel") : "Default",
    one.keep_days ? count(one.keep_days, "day") : "For ever",
    div(
      "row end nowrap",
      action("Edit", () => describe(one), "quiet", `Edit ${one.name}`),
      mayAdminister && one.name !== "default" && action("Erase", () => erase(one), "quiet danger", `Erase ${one.name}`),
    ),
  ]);
  const title = div(
    "",
    html("h2", {}, "Collections"),
    soft("Lists of persons that share nothing: sites, customers or purposes."),
  );
  return html(
    "section",
    { class: "card", "aria-label": "Collections" },
    div("row spread", title, mayAdminister && action("New collection", () => describe(), "")),
    table(["Name", "Persons", "Sightings", "Strangers named", "Smallest face", "Sightings kept", ""], rows),
  );
}
