// Photos with boxes and landmarks, in the photo's own pixel coordinates.
/** @import { Box } from "api" */
/** @import { Children } from "../core/dom.js" */
/** @import { Photo } from "./images.js" */
import { svg } from "../core/dom.js";

/** @typedef {readonly number[]} Point */

/** @type {(first: number, last: number) => number[]} */
export const run = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);

// Of MUCT's 76 points: the jaw, the brows, the eyes, the nose and the lips.
const CONTOURS = [
  run(0, 14),
  [...run(15, 20), 15],
  [...run(21, 26), 21],
  [27, 68, 28, 69, 29, 70, 30, 71, 27],
  [32, 72, 33, 73, 34, 74, 35, 75, 32],
  run(37, 45),
  [...run(48, 59), 48],
  [48, 60, 61, 62, 54, 63, 64, 65, 48],
];
const LONGEST_LABEL = 24; // characters

/** @param {Point[]} points */
export const contours = (points) => CONTOURS.map((line) => `M${line.map((i) => points[i]).join("L")}`).join("");

/** @type {(points: Point[]) => Box} */
export function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

/** A square view with a margin. @param {Box} box */
export function viewAround({ x, y, width, height }) {
  const side = 1.35 * Math.max(width, height);
  return [x + (width - side) / 2, y + (height - side) / 2, side, side].join(" ");
}

/**
 * @param {Photo} photo Without an address, only the marks are drawn.
 * @param {{label: string, around?: Box, kind?: string}} options `around` is a box to zoom in on.
 * @param {Children} marks
 */
export function picture({ address, width, height }, { label, around, kind = "" }, ...marks) {
  const viewBox = around ? viewAround(around) : `0 0 ${width} ${height}`;
  const image =
    address && svg("image", { href: address, x: -0.5, y: -0.5, width, height, preserveAspectRatio: "none" });
  return svg("svg", { class: `photo ${kind}`, viewBox, role: "group", "aria-label": label }, image, marks);
}

/** @type {(a: Box, b: Box) => boolean} */
const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;

const ruler = new OffscreenCanvas(1, 1).getContext("2d");

/**
 * A box for each face, with its number. Its name is added where that fits in the photo and covers no other label.
 * @param {{box: Box, landmarks?: Point[] | null, match: {name: string} | null, alias?: string}[]} faces `alias` stands for a missing name.
 * @param {{width: number, height: number}} sides
 * @param {{numbered?: boolean, shownWidth?: number}} [options] `shownWidth` is in pixels of the screen.
 */
export function faceMarks(faces, sides, { numbered = true, shownWidth = Math.min(innerWidth, 620) } = {}) {
  const letter = (13 * Math.max(sides.width, sides.height)) / shownWidth;

  /** @type {(box: Box, text: string, size: number) => Box & {text: string, size: number}} */
  function labelAt(box, text, size) {
    if (ruler) ruler.font = "600 100px system-ui, sans-serif";
    const [width, height] = [size * ((ruler?.measureText(text).width ?? 0) / 100 + 0.7), 1.45 * size];
    const x = Math.max(0, Math.min(box.x, sides.width - width));
    return { x, y: Math.max(0, Math.min(box.y - height, sides.height - height)), width, height, text, size };
  }

  const numbers = faces.map((_, index) => (numbered ? `${index + 1}` : ""));
  const labels = faces.map(({ box }, index) => labelAt(box, numbers[index], Math.min(letter, box.width / 2)));
  return faces.map(({ box, landmarks, match, alias = "Unknown" }, index) => {
    const name = [...(match?.name ?? alias)];
    const short = name.length > LONGEST_LABEL ? [...name.slice(0, LONGEST_LABEL - 1), "…"] : name;
    const whole = labelAt(box, `${numbers[index]} ${short.join("")}`.trim(), letter);
    if (whole.width <= sides.width && !labels.some((other, i) => i !== index && overlap(whole, other)))
      labels[index] = whole;
    const { text, size, ...label } = labels[index];
    return svg(
      "g",
      { class: match ? "face known" : "face" },
      svg("rect", { ...box, rx: box.width / 30 }),
      landmarks && svg("path", { d: contours(landmarks) }),
      text && svg("rect", { ...label, class: "label", rx: size / 4 }),
      text && svg("text", { x: label.x + label.width / 2, y: label.y + 1.08 * size, "font-size": size }, text),
    );
  });
}

/** The head from above, with the camera below it. @param {number} yaw */
export const dial = (yaw) =>
  svg(
    "svg",
    { class: "dial", viewBox: "-34 -10 68 44", "aria-hidden": "true" },
    svg("path", { d: "M-30 0A30 30 0 0 0 30 0" }),
    svg("line", { y2: 27, transform: `rotate(${-yaw})` }),
    svg("circle", { r: 7 }),
  );
