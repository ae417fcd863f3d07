/** @import { EnrollReply, PersonPage } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, isDueTo } from "../core/api.js";
import { button, div, emptyState, field, heading, html, link, show } from "../core/dom.js";
import { count, warningText } from "../core/wording.js";
import { dropZone, PHOTOS } from "../parts/drop-zone.js";
import { MetadataEditor } from "../parts/metadata.js";
import { PersonPicker } from "../parts/person-picker.js";
import { Status } from "../parts/status.js";
import { Webcam } from "../parts/webcam.js";
import { Draft } from "./draft.js";

/** No two of them get the same stem. @param {Draft[]} drafts */
function photoParts(drafts) {
  const stems = new Set();
  return drafts.flatMap((draft) => {
    const [, base, ending = ".jpg"] = draft.file.name.match(/^(.*?)(\.[^.]*)?$/s) ?? [];
    let stem = base || "photo";
    for (let n = 2; stems.has(stem.toLowerCase()); n++) stem = `${base}-${n}`;
    stems.add(stem.toLowerCase());
    return draft.parts(stem, ending);
  });
}

/**
 * The fields for a name that was typed. If that person exists, the details are added to theirs.
 * @type {(name: string, externalId: string, details: Record<string, unknown>) => Promise<Record<string, string>>}
 */
async function describe(name, externalId, details) {
  const hasDetails = Object.keys(details).length > 0;
  if (!externalId && !hasDetails) return { name };
  /** @type {PersonPage} */
  const { items } = await call("GET", "persons", { query: externalId ? { external_id: externalId } : { name } });
  const [known] = items;
  if (known && known.name !== name.normalize()) throw new Error(`This ID is that of ${known.name}.`);
  const metadata = JSON.stringify({ ...known?.metadata, ...details });
  return { name, ...(externalId && { external_id: externalId }), ...(hasDetails && { metadata }) };
}

/** @returns {Page} */
export function enrollPage() {
  /** @type {Set<Draft>} */
  const drafts = new Set();
  const [status, cameraStatus, picker] = [new Status(), new Status(), new PersonPicker("Name")];
  const [tiles, details] = [div("tiles"), div("stack")];
  const externalId = html("input", { maxlength: 200, autocomplete: "off" });
  /** @type {Webcam} */
  const webcam = new Webcam(cameraStatus, [
    button("Take a photo", async () => add([await webcam.capture()]), "primary"),
  ]);
  let metadata = new MetadataEditor();
  /** @type {Promise<unknown>} */
  let queue = Promise.resolve();
  let isSending = false;
  let edits = 0; // of the photos and the form
  let formEdits = 0;

  /** A refusal, and the offer to overrule it, hold only for what was sent. */
  function changed() {
    edits++;
    if (!isSending) status.clear();
  }

  function draw() {
    const hint = "Each is checked as you add it. Only the region around the face is stored.";
    show(tiles, drafts.size ? [...drafts].map((draft) => draft.node) : emptyState("No photos yet", hint));
  }

  function resetDetails() {
    [metadata, externalId.value] = [new MetadataEditor(), ""];
    show(details, field("Your own ID", externalId, "Optional, such as a staff number."), metadata.node);
  }

  /** @param {Draft} draft */
  function remove(draft) {
    drafts.delete(draft);
    draft.discard();
    changed();
    draw();
  }

  /** @param {File[]} files */
  function add(files) {
    for (const file of files) {
      const draft = new Draft(file, queue, { onchange: changed, onremove: () => remove(draft) });
      queue = draft.looked;
      drafts.add(draft);
    }
    changed();
    draw();
  }

  /** @type {(sent: Draft[], fields: Record<string, string>) => Promise<EnrollReply>} */
  async function enroll(sent, fields) {
    await Promise.all(sent.map((draft) => draft.looked));
    if (!sent.length) throw new Error("Add at least one photo first.");
    if (sent.some((draft) => !draft.shape))
      throw new Error("Choose a face in each photo, or remove those without one.");
    return call("POST", "enroll", { parts: [...Object.entries(fields), ...photoParts(sent)] });
  }

  /** What is added or typed meanwhile stays. @type {(sent: Draft[], force: boolean) => Promise<void>} */
  async function send(sent, force) {
    const formBefore = formEdits;
    const fields = picker.person
      ? picker.fields
      : await describe(picker.input.value.trim(), externalId.value.trim(), metadata.value);
    const { person, warnings } = await enroll(sent, { ...fields, force: `${force}` });
    sent.forEach(remove);
    if (formEdits === formBefore) {
      picker.person = drafts.size ? person : null;
      resetDetails();
    }
    const waiting = drafts.size ? [`Not enrolled yet: ${count(drafts.size, "photo")} that you added meanwhile.`] : [];
    const notes = [...waiting, ...warnings.map(warningText)];
    const text = [`Enrolled. ${person.name} now has ${count(person.samples, "photo")}.`, ...notes].join("\n");
    status.say(text, notes.length ? "caution" : "done", link("Their page", `person/${person.id}`));
  }

  /** @param {boolean} force */
  async function submit(force) {
    if (isSending) return;
    isSending = true;
    const [before, sent] = [edits, [...drafts]];
    for (const { node } of sent) node.inert = true;
    await status.during(
      "Enrolling…",
      () => send(sent, force),
      (error) => [
        isDueTo(error, "different_person") &&
          edits === before &&
          button("It is this person all the same", () => submit(true)),
      ],
    );
    for (const { node } of sent) node.inert = false;
    isSending = false;
  }

  const form = html(
    "form",
    { class: "card sticky" },
    picker.node,
    details,
    html("button", { class: "primary" }, "Enroll"),
    status.node,
  );
  form.addEventListener("input", () => {
    formEdits++;
    details.hidden = Boolean(picker.person);
    changed();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(false);
  });
  resetDetails();
  draw();

  const zone = dropZone({ what: "photos", accept: PHOTOS, multiple: true, onfiles: add }, webcam.button);
  const photos = div("stack", zone, cameraStatus.node, div("studio", webcam.node, tiles));
  const hint = "Three to five photos from different days work best. A name that exists gets the photos added.";
  return {
    node: div("stack", heading("Enroll", hint), div("columns narrow", photos, form)),
    enter(id) {
      if (id) history.replaceState(null, "", "#enroll"); // or coming back would undo a later choice
      if (id) picker.person = null;
      const wanted = id || picker.person?.id;
      if (wanted && !isSending) picker.load(wanted);
    },
    leave: () => webcam.stop(),
    forget() {
      if (!isSending) changed();
    },
    hasWork: () => drafts.size > 0,
  };
}
