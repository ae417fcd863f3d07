/** @import { DetectedFace, DetectReply, Info } from "api" */
/** @import { Shape } from "../parts/editor.js" */
/** @import { Photo } from "../parts/images.js" */
import { call, pointsFile } from "../core/api.js";
import { button, div, html, isolated, show, soft, svg } from "../core/dom.js";
import { noFaceText } from "../core/wording.js";
import { contours, picture } from "../parts/drawing.js";
import { editLandmarks, labelsOf, PUPILS } from "../parts/editor.js";
import { faceChoice } from "../parts/face-choice.js";
import { previewOf, qualityBadge } from "../parts/images.js";
import { Status } from "../parts/status.js";

const PREVIEW_SIDE = 4096; // pixels, so that a small face can be edited

/** @type {(face: DetectedFace, signal: AbortSignal) => Promise<boolean>} */
async function isEnrollableProfile({ quality }, signal) {
  /** @type {Info} */
  const { features, detector } = await call("GET", "info", { signal });
  return quality.problems.includes("turned") && features === "sface" && detector === "yunet";
}

/** One photo that waits to be enrolled. It is ready once it has a shape. */
export class Draft {
  /** @type {Shape | null} */
  shape = null;
  #status = new Status();
  #body = div("stack tight");
  #life = new AbortController();
  #onchange;

  /**
   * @param {File} file
   * @param {Promise<unknown>} turn It is looked at after this, so that photos go one at a time.
   * @param {{onchange: () => void, onremove: () => void}} listeners
   */
  constructor(file, turn, { onchange, onremove }) {
    this.file = file;
    this.#onchange = onchange;
    const title = div(
      "row spread nowrap",
      html("span", { class: "soft clipped" }, isolated(file.name)),
      button("×", onremove, "quiet", "Remove"),
    );
    this.node = html("section", { class: "card", "aria-label": file.name }, title, this.#body, this.#status.node);
    this.looked = this.#status.during("Looking for the face…", () => turn.then(() => this.#look()));
  }

  discard() {
    this.#life.abort();
  }

  /** Its parts of a request. Landmarks are paired with their photo by the stem. @type {(stem: string, ending: string) => [string, Blob][]} */
  parts(stem, ending) {
    /** @type {[string, Blob][]} */
    const parts = [["images", new File([this.file], stem + ending)]];
    if (this.shape?.pinned.size) parts.push(["landmarks", pointsFile(labelsOf(this.shape), stem)]);
    return parts;
  }

  async #look() {
    const { signal } = this.#life;
    /** @type {DetectReply} */
    const { image, faces } = await call("POST", "detect", { parts: [["image", this.file]], signal });
    const photo = await previewOf(this.file, image, signal, PREVIEW_SIDE);
    const usable = faces.filter((face) => face.landmarks);
    if (faces.length === 1 && !usable.length && (await isEnrollableProfile(faces[0], signal)))
      this.#take(photo, faces[0], { points: [], pinned: new Set() });
    else if (!usable.length) {
      show(this.#body, picture(photo, { label: "The photo" }));
      this.#status.say(
        faces.length ? "The face is turned too far, or too unclear. Use another photo." : noFaceText(image),
        "error",
      );
    } else if (faces.length === 1) this.#take(photo, faces[0], { points: faces[0].landmarks ?? [], pinned: new Set() });
    else
      show(
        this.#body,
        faceChoice(photo, usable, (face) => {
          this.#take(photo, face, { points: face.landmarks ?? [], pinned: new Set(PUPILS) });
          this.#onchange();
        }),
      );
  }

  /** @type {(photo: Photo, face: DetectedFace, shape: Shape) => void} */
  #take(photo, face, shape) {
    this.shape = shape;
    const edit = () =>
      editLandmarks(this.file, photo, shape, (edited) => {
        this.#take(photo, face, edited);
        this.#onchange();
      });
    show(
      this.#body,
      picture(
        photo,
        { label: "The face", around: face.box },
        face.landmarks && svg("path", { d: contours(shape.points), class: "known" }),
      ),
      div("row", qualityBadge(face.quality)),
      face.quality.score < 0.5 && soft("A clearer photo would serve better."),
      face.landmarks ? button("Landmarks", edit) : soft("A profile. It helps best beside frontal photos."),
    );
  }
}
