import { call, pointsFile } from "./api.js";
import { openCamera } from "./camera.js";
import { button, count, heading, html, show } from "./dom.js";
import { faceMarks, photo } from "./drawing.js";
import { HINT, LandmarkEditor, PUPILS } from "./editor.js";
import { addressOf, dropZone, PHOTOS, Status } from "./widgets.js";
import { noFaceText, qualityText, refusalText } from "./wording.js";

/** One photo that waits to be enrolled. It is ready once it has an editor. */
class Draft {
  status = new Status();
  #body = html("div", { class: "stack" });

  constructor(file, remove) {
    this.file = file;
    const title = html("div", { class: "row spread" }, html("span", { class: "soft" }, file.name), button("Remove", remove, "quiet"));
    this.node = html("section", { class: "card", "aria-label": file.name }, title, this.#body, this.status.node);
  }

  async look(signal) {
    const address = addressOf(this.file, signal);
    const { image, faces } = await call("POST", "detect", { parts: [["image", this.file]], signal });
    const usable = faces.filter((face) => face.landmarks);
    if (!usable.length) throw new Error(faces.length ? "The face is turned too far. Use a more frontal photo." : noFaceText(image));
    const edit = (face, pinned) => {
      this.editor = new LandmarkEditor(this.file, address, image, face, pinned);
      show(this.#body, this.editor.node, html("p", { class: "soft" }, qualityText(face.quality)));
    };
    if (faces.length === 1) return edit(faces[0]);
    show(this.#body,
      photo(address, image, { label: "The faces found" }, usable.map((face, i) => faceMarks(face, image, `${i + 1}`, 2.2))),
      html("div", { class: "row" }, "Which face?", usable.map((face, i) => button(`Face ${i + 1}`, () => edit(face, PUPILS)))));
  }
}

export function enrollPage(signal, personId) {
  const drafts = new Set();
  const [status, tiles, viewer] = [new Status(), html("div", { class: "tiles" }), html("div", { class: "stack" })];
  const name = html("input", { required: true, maxlength: 200, autocomplete: "off", oninput: stopInsisting });
  const force = html("input", { type: "checkbox" });
  const forcing = html("label", { hidden: true }, force, "It is this person all the same");
  const submit = html("button", { class: "primary" }, "Enroll");
  let queue = Promise.resolve();
  let webcam = null;
  // The address holds an id and not the name, which would stay in the browser's history.
  let person = null;
  if (personId) status.during("Loading…", async () => {
    person = await call("GET", `persons/${encodeURIComponent(personId)}`, { signal });
    name.value = person.name;
  });

  /** Insisting holds only for the name and the photos that were refused. */
  function stopInsisting() {
    [force.checked, forcing.hidden] = [false, true];
  }

  function remove(draft) {
    stopInsisting();
    drafts.delete(draft);
    draft.node.remove();
  }

  function add(files) {
    status.say();
    stopInsisting();
    for (const file of files) {
      const draft = new Draft(file, () => remove(draft));
      drafts.add(draft);
      tiles.append(draft.node);
      const before = queue;
      queue = draft.status.during("Looking for the face…", () => before.then(() => draft.look(signal)));
    }
  }

  const toggle = button("Use the webcam", () => status.during("Opening the webcam…", async () => {
    webcam?.abort();
    show(viewer);
    toggle.textContent = "Use the webcam";
    if (webcam) return (webcam = null);
    const attempt = new AbortController();
    const camera = await openCamera(AbortSignal.any([signal, attempt.signal]));
    webcam = attempt;
    toggle.textContent = "Stop the webcam";
    show(viewer, camera.video, html("div", {}, button("Take a photo", async () => add([await camera.capture()]), "primary")));
    await camera.video.play();
  }));

  async function send() {
    await queue;
    if (!drafts.size) throw new Error("Add at least one photo first.");
    if ([...drafts].some((draft) => !draft.editor)) throw new Error("Choose a face in each photo, or remove those without one.");
    const parts = [name.value === person?.name ? ["person_id", person.id] : ["name", name.value], ["force", force.checked]];
    const stems = new Set();
    for (const { file, editor } of drafts) {
      // Landmarks are paired with photos by the stem, so no two may share one.
      const [, base, ending = ".jpg"] = file.name.match(/^(.*?)(\.[^.]*)?$/s);
      let stem = base || "photo";
      for (let n = 2; stems.has(stem.toLowerCase()); n++) stem = `${base}-${n}`;
      stems.add(stem.toLowerCase());
      parts.push(["images", file, stem + ending], ...(editor.labels ? [["landmarks", pointsFile(editor.labels, stem)]] : []));
    }
    const { person: enrolled, warnings } = await call("POST", "enroll", { parts }).catch((error) => {
      const errors = error.problem?.errors;
      forcing.hidden = !errors?.some((reason) => reason.code === "different_person");
      throw errors ? new Error(refusalText(errors)) : error;
    });
    drafts.forEach(remove);
    name.value = "";
    const lines = [`Enrolled. ${enrolled.name} now has ${count(enrolled.samples, "photo")}.`, ...warnings.map((w) => w.detail)];
    status.say(lines.join("\n"), warnings.length ? "caution" : "done");
  }

  async function onsubmit(event) {
    event.preventDefault();
    submit.disabled = true;
    await status.during("Enrolling…", send);
    submit.disabled = false;
  }

  return [
    heading("Enroll", "Three to five photos from different days work best. A name that exists gets the photos added."),
    dropZone({ what: "photos", accept: PHOTOS, multiple: true, onfiles: add }, toggle),
    viewer,
    html("form", { class: "row", onsubmit }, html("label", {}, "Name", name), forcing, submit),
    status.node,
    tiles,
    html("p", { class: "soft hint" }, HINT),
  ];
}
