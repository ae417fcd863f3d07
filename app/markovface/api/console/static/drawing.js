// Photos with boxes and landmarks, in the photo's own pixel coordinates.
import { svg } from "./dom.js";

const run = (first, last) => Array.from({ length: last - first + 1 }, (_, i) => first + i);
// The contours of MUCT's 76 points: jaw, brows, eyes, nose and lips.
const CONTOURS = [
  run(0, 14), [...run(15, 20), 15], [...run(21, 26), 21],
  [27, 68, 28, 69, 29, 70, 30, 71, 27], [32, 72, 33, 73, 34, 74, 35, 75, 32],
  run(37, 45), [...run(48, 59), 48], [48, 60, 61, 62, 54, 63, 64, 65, 48],
];

export const contours = (points) => CONTOURS.map((line) => `M${line.map((i) => points[i]).join("L")}`).join("");

/** `around` is a box to zoom in on. A format that the browser cannot show leaves the marks on a dark ground. */
export function photo(address, size, { around, label, kind = "" }, ...marks) {
  const side = around && 1.35 * Math.max(around.width, around.height);
  const view = around
    ? [around.x + (around.width - side) / 2, around.y + (around.height - side) / 2, side, side]
    : [0, 0, size.width, size.height];
  const image = address && svg("image", { href: address, x: -0.5, y: -0.5, ...size, onerror: () => image.remove() });
  return svg("svg", { class: `photo ${kind}`, viewBox: view.join(" "), role: "group", "aria-label": label }, image, marks);
}

export function faceMarks(face, size, text, scale = 1) {
  const { box } = face;
  const letter = (scale * Math.max(size.width, size.height)) / 32;
  return svg("g", { class: face.match && "known" },
    svg("rect", box),
    face.landmarks && svg("path", { d: contours(face.landmarks) }),
    svg("text", { x: box.x, y: Math.max(letter, box.y - letter / 3), "font-size": letter }, text.length > 24 ? `${text.slice(0, 23)}…` : text));
}

export const facing = (yaw) => (Math.abs(yaw) < 11.25 ? "frontal" : `${Math.abs(yaw).toFixed(0)}° ${yaw > 0 ? "right" : "left"}`);

/** The head from above, with the camera below it. */
export const dial = (yaw) =>
  svg("svg", { class: "dial", viewBox: "-34 -10 68 44", "aria-hidden": "true" },
    svg("path", { d: "M-30 0A30 30 0 0 0 30 0" }),
    svg("line", { y2: 27, transform: `rotate(${-yaw})` }),
    svg("circle", { r: 7 }));
