/** @import { Children } from "../core/dom.js" */
import { button, html } from "../core/dom.js";

export const PHOTOS = "image/*,.heic,.heif,.pgm,.ppm";
export const VIDEOS = "video/*,.mkv,.gif,.ts,.mts,.m2ts,.flv,.wmv";

/**
 * @param {{what: string, accept: string, multiple?: boolean, onfiles: (files: File[]) => unknown}} options
 * @param {Children} extras Controls that stand beside its button.
 */
export function dropZone({ what, accept, multiple = false, onfiles }, ...extras) {
  const take = (/** @type {FileList | null | undefined} */ files) => files?.length && onfiles([...files]);
  const input = html("input", { type: "file", accept, multiple, hidden: true });
  input.addEventListener("change", () => {
    take(input.files);
    input.value = "";
  });
  const hint = html("span", { class: "soft" }, `Drop ${what} here, or`);
  const zone = html(
    "div",
    { class: "drop row" },
    hint,
    input,
    button(`Choose ${what}`, () => input.click()),
    extras,
  );
  zone.addEventListener("dragover", () => zone.classList.add("over"));
  zone.addEventListener("dragleave", () => zone.classList.remove("over"));
  zone.addEventListener("drop", (event) => {
    zone.classList.remove("over");
    take(event.dataTransfer?.files);
  });
  return zone;
}
