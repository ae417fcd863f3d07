/** @import { Track } from "api" */
/** @import { VideoEvent } from "../core/api.js" */
import { div, html, show, soft } from "../core/dom.js";
import { clock } from "../core/wording.js";
import { faceMarks, picture } from "../parts/drawing.js";
import { addressOf } from "../parts/images.js";

const OPENING = 3000; // milliseconds that the browser gets to show a first frame

/** A video with its faces marked. If the browser cannot play it, it shows the service's stills. Listeners get "seek". */
export class Player extends EventTarget {
  time = 0;
  /** @type {{time: number, address: string, width: number, height: number}[]} */
  #stills = [];
  #overlay = div("overlay");
  #video;
  #tracks;

  /** @param {File} file @param {(Track & {alias: string})[]} tracks It may grow. @param {AbortSignal} until */
  constructor(file, tracks, until) {
    super();
    this.#tracks = tracks;
    this.#video = html("video", { src: addressOf(file, until), controls: true, playsinline: true, preload: "auto" });
    this.node = div("stack tight", div("live", this.#video, this.#overlay));
    this.#video.addEventListener("timeupdate", () => this.#moveTo(this.#video.currentTime));
    /** @type {Promise<boolean>} */
    this.canPlay = new Promise((resolve) => {
      this.#video.addEventListener("loadeddata", () => resolve(this.#video.videoWidth > 0));
      this.#video.addEventListener("error", () => resolve(false));
      setTimeout(resolve, OPENING, false);
    });
  }

  /** @param {VideoEvent} event */
  addStill({ time = 0, still, size }) {
    if (!still || !size) return;
    this.#stills.push({ time, address: `data:image/jpeg;base64,${still}`, width: size[0], height: size[1] });
    if (this.#stills.length === 1) this.redraw();
  }

  /** @param {number} time */
  seek(time) {
    if (!this.#stills.length) this.#video.currentTime = time;
    this.#moveTo(time);
  }

  redraw() {
    const still = this.#stills.find(({ time }) => time >= this.time - 0.01) ?? this.#stills.at(-1);
    const { time, ...photo } = still ?? {
      time: this.time,
      address: "",
      width: this.#video.videoWidth,
      height: this.#video.videoHeight,
    };
    const faces = this.#tracks
      .filter(({ start, end }) => start <= time + 0.01 && time < end)
      .map(({ match, alias, frames }) => ({
        match,
        alias,
        box: (frames.findLast((frame) => frame.time <= time + 0.01) ?? frames[0]).box,
      }));
    const marked =
      photo.width > 0 &&
      picture(photo, { label: `The picture at ${clock(time)}` }, faceMarks(faces, photo, { numbered: false }));
    if (still) show(this.node, marked, soft(`A still at ${clock(time)}, since this browser cannot play the file.`));
    else show(this.#overlay, marked);
  }

  /** @param {number} time */
  #moveTo(time) {
    this.time = time;
    this.redraw();
    this.dispatchEvent(new Event("seek"));
  }
}
