// Semi-automatic labelling: the user drags a few points, and constrained search refits the rest.
/** @import { DetectReply } from "api" */
/** @import { Point } from "./drawing.js" */
/** @import { Photo } from "./images.js" */
import { call, pointsFile } from "../core/api.js";
import { button, div, focus, html, settled, soft, svg } from "../core/dom.js";
import { formDialog } from "./dialog.js";
import { boxAround, contours, picture, run, viewAround } from "./drawing.js";
import { Status } from "./status.js";

/** @typedef {{points: Point[], pinned: Set<number>}} Shape `pinned` are the points that the user fixed. */

export const PUPILS = [31, 36];
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const VIEWS = { Face: run(0, 75), Eyes: run(15, 36), Nose: run(37, 47), Mouth: run(48, 66) };
const REACH = 28; // pixels of the screen, within which a press takes the nearest point
const SAME_SPOT = 2; // and within which points count as lying on one another

/** The fixed points, and null for the rest. @param {Shape} shape */
export const labelsOf = ({ points, pinned }) => points.map((point, index) => (pinned.has(index) ? point : null));

/** A face whose landmarks can be moved by mouse, finger or keyboard. */
class LandmarkEditor {
  #status = new Status();
  #outline = svg("path");
  #chosen = PUPILS[0];
  #refitSoon = settled(() => this.refit());
  #step = 1; // pixels of the photo, for one arrow key
  #file;
  #first;
  #dots;
  #picture;

  /** @param {Blob} file @param {Photo} photo @param {Shape} first */
  constructor(file, photo, first) {
    this.#file = file;
    this.#first = first;
    this.shape = structuredClone(first);
    this.hasChanged = false;
    this.#dots = first.points.map((_, index) => svg("circle", { role: "button", "aria-label": `Landmark ${index}` }));
    this.#picture = picture(photo, { label: "Landmarks", kind: "editor" }, this.#outline, this.#dots);
    this.#picture.addEventListener("pointerdown", (event) => this.#drag(event));
    this.#picture.addEventListener("keydown", (event) => this.#key(event));
    const views = Object.entries(VIEWS).map(([name, indices]) => button(name, () => this.#zoom(indices)));
    const hint =
      "Drag a point that is off, and the others follow. Orange points stay put. Where points lie on one another, each press takes the next.";
    const keys = html("p", { class: "soft keys" }, "Arrow keys move a point. N and P choose another.");
    const reset = button("Reset points", () => this.#reset(), "quiet");
    this.node = div(
      "editing",
      this.#picture,
      div("stack", div("segments", views), this.#status.node, soft(hint), keys, div("row", reset)),
    );
    this.#zoom(VIEWS.Face);
    this.#draw();
  }

  /** @param {number} index */
  choose(index = this.#chosen) {
    this.#chosen = index;
    this.#draw();
    focus(this.#dots[index]);
  }

  /** A refusal leaves the points as they were dragged. */
  refit() {
    return this.#status.during("Refitting…", async (isCurrent) => {
      if (!this.hasChanged) return;
      const parts = /** @type {[string, Blob][]} */ ([
        ["image", this.#file],
        ["landmarks", pointsFile(labelsOf(this.shape), "points")],
      ]);
      /** @type {DetectReply} */
      const { faces } = await call("POST", "detect", { parts });
      if (!isCurrent()) return;
      const { points, pinned } = this.shape;
      this.shape.points = points.map((point, index) =>
        pinned.has(index) ? point : (faces[0].landmarks?.[index] ?? point),
      );
      this.#draw();
      this.#status.say(`Refitted around ${pinned.size} fixed points.`, "done");
    });
  }

  #reset() {
    this.#status.clear();
    this.shape = structuredClone(this.#first);
    this.hasChanged = false;
    this.#draw();
  }

  /** @param {number[]} indices */
  #zoom(indices) {
    const box = boxAround(indices.map((index) => this.shape.points[index]));
    this.#step = Math.max(box.width, box.height) / 100;
    this.#picture.setAttribute("viewBox", viewAround(box));
    for (const dot of this.#dots) dot.setAttribute("r", `${this.#step}`);
  }

  #draw() {
    const { points, pinned } = this.shape;
    this.#outline.setAttribute("d", contours(points));
    this.#dots.forEach((dot, index) => {
      dot.setAttribute("cx", `${points[index][0]}`);
      dot.setAttribute("cy", `${points[index][1]}`);
      dot.classList.toggle("pinned", pinned.has(index));
      dot.tabIndex = index === this.#chosen ? 0 : -1;
    });
  }

  /** @param {Point} point */
  #move(point) {
    const { points, pinned } = this.shape;
    // One point alone does not say how large the face is, so the pupils are fixed with it.
    for (const fixed of [this.#chosen, ...(pinned.size ? [] : PUPILS)]) pinned.add(fixed);
    points[this.#chosen] = point;
    this.hasChanged = true;
    this.node.dispatchEvent(new Event("input", { bubbles: true }));
    this.#status.clear();
    this.#draw();
  }

  /** The point moves as far as the pointer does, so it neither jumps nor hides under a finger. @param {PointerEvent} press */
  #drag(press) {
    const toScreen = this.#picture.getScreenCTM();
    if (!toScreen || !press.isPrimary) return;
    const distances = this.shape.points.map(([x, y]) => {
      const shown = new DOMPoint(x, y).matrixTransform(toScreen);
      return Math.hypot(shown.x - press.clientX, shown.y - press.clientY);
    });
    const least = Math.min(...distances);
    if (least > REACH) return;
    press.preventDefault();
    const nearest = distances.flatMap((distance, index) => (distance < least + SAME_SPOT ? [index] : []));
    this.choose(nearest.find((index) => index > this.#chosen) ?? nearest[0]);
    const [start, done] = [this.shape.points[this.#chosen], new AbortController()];
    this.#picture.setPointerCapture(press.pointerId);
    this.#picture.addEventListener(
      "pointermove",
      ({ clientX, clientY, isPrimary }) => {
        const shift = [clientX - press.clientX, clientY - press.clientY];
        if (isPrimary && shift.some(Boolean)) this.#move(start.map((value, axis) => value + shift[axis] / toScreen.a));
      },
      done,
    );
    for (const type of ["pointerup", "pointercancel"]) {
      this.#picture.addEventListener(
        type,
        () => {
          done.abort();
          if (this.shape.points[this.#chosen] !== start) this.refit();
        },
        done,
      );
    }
  }

  /** @param {KeyboardEvent} event */
  #key(event) {
    const onward = { n: 1, p: this.#dots.length - 1 }[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(onward || event.key in ARROWS)) return;
    event.preventDefault();
    if (onward) return this.choose((this.#chosen + onward) % this.#dots.length);
    this.#move(this.shape.points[this.#chosen].map((value, axis) => value + ARROWS[event.key][axis] * this.#step));
    this.#refitSoon();
  }
}

/**
 * Opens the editor. `save` is called if anything was moved, and the dialog stays open if that fails.
 * @type {(file: Blob, photo: Photo, shape: Shape, save: (shape: Shape) => unknown) => Promise<boolean>}
 */
export function editLandmarks(file, photo, shape, save) {
  const editor = new LandmarkEditor(file, photo, shape);
  const closed = formDialog(
    "Landmarks",
    editor.node,
    "Save",
    async () => {
      if (!(await editor.refit())) throw new Error("Nothing was saved.");
      if (editor.hasChanged) await save(editor.shape);
    },
    { wide: true },
  );
  editor.choose();
  return closed;
}
