/** @import { DetectedFace } from "api" */
/** @import { Photo } from "./images.js" */
import { button, div, html } from "../core/dom.js";
import { picture } from "./drawing.js";

/**
 * Asks which of a photo's faces is meant.
 * @type {(photo: Photo, faces: DetectedFace[], choose: (face: DetectedFace) => unknown) => HTMLElement}
 */
export function faceChoice(photo, faces, choose) {
  const options = faces.map((face, index) => {
    const label = `Face ${index + 1}`;
    return button(picture(photo, { label, around: face.box }), () => choose(face), "tile", label);
  });
  return div("stack", html("p", {}, "Which face?"), div("wall small", options));
}
