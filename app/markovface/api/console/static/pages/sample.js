/** @import { Sample, SampleDetail } from "api" */
import { call, download, path, request } from "../core/api.js";
import { button, div, html, isolated } from "../core/dom.js";
import { confirmErasure } from "../parts/dialog.js";
import { editLandmarks, labelsOf } from "../parts/editor.js";
import { qualityBadge, thumbnail } from "../parts/images.js";
import { Status } from "../parts/status.js";

const SOURCES = { completed: "Partly labelled", labelled: "Labelled" };

/** Resolves to whether its landmarks were saved. @param {string} route */
async function correct(route) {
  /** @type {[SampleDetail, Blob]} */
  const [{ landmarks, labelled, image }, file] = await Promise.all([
    call("GET", route),
    download("GET", `${route}/image`),
  ]);
  const points = landmarks.filter((point) => point !== null);
  if (points.length < landmarks.length) throw new Error("A profile has no landmarks to correct.");
  const { width, height } = await createImageBitmap(file);
  const shape = { points, pinned: new Set(labelled.flatMap((isFixed, index) => (isFixed ? [index] : []))) };
  const photo = { address: `data:image/jpeg;base64,${image}`, width, height };
  return editLandmarks(file, photo, shape, (edited) => call("PATCH", route, { json: { points: labelsOf(edited) } }));
}

/** One stored photo of a person. @type {(personId: string, sample: Sample, onchange: () => unknown) => HTMLElement} */
export function sampleCard(personId, { id, filename, quality, landmark_source }, onchange) {
  const [route, status] = [path`persons/${personId}/samples/${id}`, new Status()];
  const edit = () => status.during("", async () => (await correct(route)) && onchange());
  const erase = async () =>
    (await confirmErasure("Erase this photo?", `${filename} is erased.`, () => request("DELETE", route))) && onchange();
  return html(
    "section",
    { class: "card", "aria-label": filename, "data-id": id },
    div(
      "row spread nowrap",
      html("span", { class: "soft clipped" }, isolated(filename)),
      button("×", erase, "danger quiet", "Erase photo"),
    ),
    thumbnail(() => `${route}/image`),
    div(
      "row",
      quality && qualityBadge(quality),
      landmark_source !== "automatic" && html("span", { class: "badge" }, SOURCES[landmark_source]),
    ),
    button("Landmarks", edit),
    status.node,
  );
}
