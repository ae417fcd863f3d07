/** @import { Children } from "../core/dom.js" */
/** @import { Status } from "./status.js" */
import { button, div, focus, html, show } from "../core/dom.js";

/** @type {Record<string, string>} */
const FAULTS = {
  NotAllowedError: "The browser was told not to use the webcam. Allow it in the site's settings.",
  NotFoundError: "No webcam was found.",
  NotReadableError: "The webcam is in use by another program.",
};

/** The webcam, with the button that starts it and the view that stops it. It is never opened twice. */
export class Webcam {
  button = button("Use the webcam", () => this.#start());
  node = div("stack");
  overlay = div("overlay");
  #video = html("video", { playsinline: true, "aria-label": "Webcam" });
  /** @type {AbortController | null} */
  #use = null;
  #status;
  #controls;
  #onstart;

  /**
   * @param {Status} status
   * @param {Children} controls
   * @param {(until: AbortSignal) => unknown} [onstart] Its signal ends when the webcam stops.
   */
  constructor(status, controls, onstart) {
    this.#status = status;
    this.#controls = div(
      "row",
      controls,
      button("Stop the webcam", () => this.stop()),
    );
    this.#onstart = onstart;
    this.#video.muted = true;
  }

  stop() {
    const hadFocus = this.node.contains(document.activeElement);
    this.#use?.abort();
    this.#use = null;
    this.#video.srcObject = null;
    show(this.overlay);
    show(this.node);
    this.button.hidden = false;
    if (hadFocus) focus(this.button);
  }

  async capture() {
    const canvas = new OffscreenCanvas(this.#video.videoWidth, this.#video.videoHeight);
    canvas.getContext("2d")?.drawImage(this.#video, 0, 0);
    return new File([await canvas.convertToBlob({ type: "image/jpeg", quality: 0.92 })], "webcam.jpg");
  }

  async #start() {
    if (this.#use) return;
    const use = new AbortController();
    this.#use = use;
    const isOpen = await this.#status.during(
      "Opening the webcam…",
      () => this.#open(use.signal),
      () => [],
    );
    if (use.signal.aborted) return;
    if (isOpen) this.#onstart?.(use.signal);
    else this.stop();
  }

  /** @param {AbortSignal} until */
  async #open(until) {
    if (!navigator.mediaDevices) throw new Error("Browsers only allow the webcam on localhost or over HTTPS.");
    const stream = await navigator.mediaDevices.getUserMedia({ video: { width: { ideal: 960 } } }).catch((error) => {
      throw new Error(FAULTS[error.name] ?? "The webcam cannot be opened.");
    });
    const [track] = stream.getTracks();
    if (until.aborted) return track.stop();
    until.addEventListener("abort", () => track.stop());
    track.addEventListener("ended", () => {
      this.stop();
      this.#status.say("The webcam was disconnected.", "error");
    });
    this.#video.srcObject = stream;
    show(this.node, this.#controls, div("live", this.#video, this.overlay));
    focus(this.#controls.firstElementChild);
    this.button.hidden = true;
    await this.#video.play();
  }
}
