/** @import { Box, DetectedFace, DetectReply, FindReply, SightingPage } from "api" */
/** @import { Options } from "../core/api.js" */
/** @import { Page } from "../core/session.js" */
import { call } from "../core/api.js";
import { button, div, emptyState, field, heading, html, link, settled, show, soft } from "../core/dom.js";
import { noFaceText } from "../core/wording.js";
import { picture } from "../parts/drawing.js";
import { dropZone, PHOTOS } from "../parts/drop-zone.js";
import { faceChoice } from "../parts/face-choice.js";
import { previewOf } from "../parts/images.js";
import { PersonPicker } from "../parts/person-picker.js";
import { listed, sightingWall } from "../parts/sightings.js";
import { Status } from "../parts/status.js";

/** @typedef {{file: File, box: Box}} Probe */

const MOST_FOUND = 1000;

/** @type {(date: HTMLInputElement, time: string) => string | null} */
const instant = (date, time) =>
  date.value && date.validity.valid ? new Date(`${date.value}T${time}`).toISOString() : null;

/** @returns {Page} */
export function searchPage() {
  const [status, probeView, picker] = [new Status(), div("stack"), new PersonPicker("Person", { required: false })];
  const source = html("input", { type: "search", maxlength: 2000 });
  const [since, until] = [1, 2].map(() => html("input", { type: "date", min: "1900-01-01", max: "8000-01-01" }));
  /** @type {Probe | null} */
  let probe = null;
  let shown = new AbortController();

  /** @type {(paging: Options["query"]) => Promise<SightingPage>} */
  async function fetch(paging) {
    const where = {
      source_prefix: source.value,
      since: instant(since, "00:00"),
      until: instant(until, "23:59:59.999"),
    };
    const nothing = { items: [], total: 0, next_cursor: null, pending: 0 };
    if (!probe)
      return picker.input.value && !picker.person
        ? nothing
        : listed({ ...where, person_id: picker.person?.id })(paging);
    const { file, box } = probe;
    const parts = /** @type {Options["parts"]} */ ([
      ["image", file],
      ["box", [box.x, box.y, box.width, box.height].join()],
    ]);
    /** @type {FindReply} */
    const { items } = await call("POST", "sightings/search", { query: { ...where, limit: MOST_FOUND }, parts });
    return { ...nothing, items, total: items.length };
  }

  function empty() {
    if (!probe && picker.input.value && !picker.person)
      return emptyState("Which person?", "Pick one from the list under the name.");
    if (probe || picker.person || [source, since, until].some((input) => input.value))
      return emptyState("Nothing found", "No kept face fits all of this.");
    return emptyState(
      "The archive is empty",
      "Add photos or videos, and their faces can be searched here.",
      link("Open the archive", "archive", "button primary"),
    );
  }

  /** @param {Probe | null} next */
  function setProbe(next) {
    probe = next;
    picker.node.hidden = Boolean(next);
    if (!next) show(probeView);
    wall.restart();
  }

  /** @param {File} file */
  function look(file) {
    shown.abort();
    shown = new AbortController();
    const { signal } = shown;
    setProbe(null);
    status.during("Looking for the face…", async () => {
      /** @type {DetectReply} */
      const { image, faces } = await call("POST", "detect", { parts: [["image", file]], signal });
      if (!faces.length) return status.say(noFaceText(image), "error");
      const photo = await previewOf(file, image, signal);
      /** @param {DetectedFace} face */
      function choose({ box }) {
        const crop = picture(photo, { label: "The face that is sought", around: box });
        show(
          probeView,
          div(
            "picked",
            crop,
            soft("Where this face was seen, surest first."),
            button("Remove the photo", () => setProbe(null), "quiet"),
          ),
        );
        setProbe({ file, box });
      }
      if (faces.length === 1) choose(faces[0]);
      else show(probeView, faceChoice(photo, faces, choose));
    });
  }

  const wall = sightingWall(fetch, empty);
  const filters = div(
    "filters",
    picker.node,
    field("Source begins with", source),
    field("From", since),
    field("To", until),
  );
  filters.addEventListener(
    "input",
    settled(() => wall.restart()),
  );
  const zone = dropZone({ what: "a photo", accept: PHOTOS, onfiles: ([file]) => look(file) });
  return {
    node: div(
      "stack",
      heading("Search", "The archive's faces, by person, photo, source or time."),
      div("card", filters, zone, status.node, probeView),
      wall.node,
    ),
    enter: () => wall.refresh(),
    forget() {
      if (picker.person) picker.person = null;
      wall.clear();
    },
  };
}
