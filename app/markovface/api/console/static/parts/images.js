// Pictures from the service. They need the key, so they are fetched and not linked.
/** @import { PersonDetail, Quality } from "api" */
import { call, download, path } from "../core/api.js";
import { html, show } from "../core/dom.js";
import { DEFECTS } from "../core/wording.js";

/**
 * @typedef {object} Photo What the service saw.
 * @property {string} address Of its preview, which may be smaller than the sides say.
 * @property {number} width
 * @property {number} height
 */

/**
 * An address for a file, which lasts until the signal ends.
 * @type {(blob: Blob, signal: AbortSignal) => string}
 */
export function addressOf(blob, signal) {
  signal.throwIfAborted();
  const address = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  return address;
}

/**
 * A browser cannot show every format, and turns some otherwise than the service does.
 * @type {(file: Blob, sides: {width: number, height: number}, signal: AbortSignal, size?: number) => Promise<Photo>}
 */
export async function previewOf(file, { width, height }, signal, size = 2048) {
  const preview = await download("POST", "preview", { query: { size }, parts: [["image", file]], signal });
  return { address: addressOf(preview, signal), width, height };
}

const inView = new IntersectionObserver(
  (entries) => {
    for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
      inView.unobserve(target);
      target.dispatchEvent(new Event("inview"));
    }
  },
  { rootMargin: "300px" },
);

/**
 * A stored face, fetched when it comes into view. Until then, or if there is none, it shows `fallback`.
 * @type {(routeOf: () => Promise<string | undefined> | string, fallback?: string) => HTMLElement}
 */
export function thumbnail(routeOf, fallback = "") {
  const frame = html(
    "span",
    { class: "thumbnail", "aria-hidden": "true", oninview: () => load().catch(() => {}) },
    fallback,
  );
  async function load() {
    const route = await routeOf();
    if (!route) return;
    const src = URL.createObjectURL(await download("GET", route, { optional: true }));
    show(frame, html("img", { src, alt: "", onload: () => URL.revokeObjectURL(src) }));
  }
  inView.observe(frame);
  return frame;
}

/** A person's best photo. @type {(id: string, name: string) => HTMLElement} */
export const portrait = (id, name) =>
  thumbnail(async () => {
    /** @type {PersonDetail} */
    const { samples } = await call("GET", path`persons/${id}`, { optional: true });
    const [best] = samples.toSorted((a, b) => (b.quality?.score ?? 0) - (a.quality?.score ?? 0));
    return best && path`persons/${id}/samples/${best.id}/image`;
  }, [...name][0]?.toUpperCase());

/** @param {Quality} quality */
export function qualityBadge({ score, problems }) {
  const tone = score < 0.5 ? "error" : problems.length ? "caution" : "done";
  const words = [`Quality: ${Math.round(100 * score)}%`, ...problems.map((problem) => DEFECTS[problem])];
  return html("span", { class: `badge ${tone}` }, words.join(", "));
}
