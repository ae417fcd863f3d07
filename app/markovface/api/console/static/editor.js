// Semi-automatic labelling: the user drags a few points, and constrained search refits the rest.
import { call, pointsFile } from "./api.js";
import { button, html, svg } from "./dom.js";
import { contours, photo } from "./drawing.js";
import { Status } from "./widgets.js";

export const PUPILS = [31, 36];
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
export const HINT = "Drag a point that is off, and the others follow. Orange points stay put. Keys: arrows move a point, N and P choose another.";

export class LandmarkEditor {
  #status = new Status();
  #timer;

  constructor(file, address, size, face, pinned = []) {
    Object.assign(this, { file, first: face.landmarks, firstPinned: pinned, step: face.box.width / 100 });
    this.outline = svg("path");
    this.dots = face.landmarks.map((_, index) => svg("circle", {
      r: this.step * 1.1, tabindex: index === PUPILS[0] ? 0 : -1, role: "button", "aria-label": `Landmark ${index}`,
      onpointerdown: (event) => this.#drag(event, index),
      onkeydown: (event) => this.#key(event, index),
    }));
    this.picture = photo(address, size, { around: face.box, kind: "editor", label: "Landmarks" }, this.outline, this.dots);
    this.undo = button("Reset points", () => this.#reset(), "quiet");
    this.node = html("div", { class: "stack" }, this.picture, this.#status.node, this.undo);
    this.#reset();
  }

  /** The points that the user fixed, and null for the rest; or null if there are none. */
  get labels() {
    return this.pinned.size ? this.points.map((point, index) => (this.pinned.has(index) ? point : null)) : null;
  }

  #reset() {
    clearTimeout(this.#timer);
    this.#status.during("", () => {});
    Object.assign(this, { points: [...this.first], pinned: new Set(this.firstPinned) });
    this.undo.hidden = true;
    this.#draw();
  }

  #draw() {
    this.outline.setAttribute("d", contours(this.points));
    this.dots.forEach((dot, index) => {
      dot.setAttribute("cx", this.points[index][0]);
      dot.setAttribute("cy", this.points[index][1]);
      dot.classList.toggle("pinned", this.pinned.has(index));
    });
  }

  #move(index, point) {
    // One point alone does not say how large the face is, so the pupils are fixed with it.
    for (const fixed of [index, ...(this.pinned.size ? [] : PUPILS)]) this.pinned.add(fixed);
    this.points[index] = point;
    this.undo.hidden = false;
    this.#draw();
  }

  #drag(event, index) {
    const done = new AbortController();
    const listen = (type, handler) => event.target.addEventListener(type, handler, { signal: done.signal });
    event.target.setPointerCapture(event.pointerId);
    listen("pointermove", ({ clientX, clientY }) => {
      const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.picture.getScreenCTM().inverse());
      this.#move(index, [x, y]);
    });
    listen("lostpointercapture", () => {
      done.abort();
      if (this.pinned.has(index)) this.#refit();
    });
  }

  #key(event, index) {
    const onward = { n: 1, p: this.dots.length - 1 }[event.key.toLowerCase()];
    if (event.ctrlKey || event.metaKey || event.altKey || !(onward || ARROWS[event.key])) return;
    event.preventDefault();
    if (onward) {
      const next = this.dots[(index + onward) % this.dots.length];
      [event.target.tabIndex, next.tabIndex] = [-1, 0];
      next.focus();
    } else {
      this.#move(index, this.points[index].map((value, axis) => value + ARROWS[event.key][axis] * this.step));
      clearTimeout(this.#timer);
      this.#timer = setTimeout(() => this.#refit(), 300);
    }
  }

  #refit() {
    this.#status.during("Refitting…", async (current) => {
      const { faces } = await call("POST", "detect", { parts: [["image", this.file], ["landmarks", pointsFile(this.labels, "points")]] });
      if (!current()) return;
      this.points = faces[0].landmarks.map((point, index) => (this.pinned.has(index) ? this.points[index] : point));
      this.#draw();
      this.#status.say(`Refitted around ${this.pinned.size} fixed points.`, "done");
    });
  }
}
