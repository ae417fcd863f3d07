/** @import { RecognizeReply } from "api" */
/** @import { Options } from "../core/api.js" */
import { ApiError, call, indexVideo, isDueTo } from "../core/api.js";
import { button, div, html, isolated, show } from "../core/dom.js";
import { session } from "../core/session.js";
import { count } from "../core/wording.js";
import { Status } from "../parts/status.js";

/** @typedef {{file: File, collection: string | null}} Upload */

const VIDEO_ENDING = /\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m?ts|m2ts|wmv|flv|3gp)$/i;
const NEXT_WOULD_FAIL = ["unreachable", "unauthorized", "forbidden", "database_unavailable", "no_space"];

/** Resolves to how many faces were kept. @type {(upload: Upload, signal: AbortSignal) => Promise<number>} */
async function keep({ file, collection }, signal) {
  const changed = new Date(file.lastModified);
  // Without a `stamp`, another file of the same name replaces nothing.
  const query = {
    collection,
    keep: true,
    source: file.name,
    seen_at: changed.toISOString(),
    file_clock: -changed.getTimezoneOffset(),
  };
  if (!file.type.startsWith("video/") && !VIDEO_ENDING.test(file.name)) {
    /** @type {RecognizeReply} */
    const { faces } = await call("POST", "recognize", { query, parts: [["image", file]], signal });
    return faces.filter((face) => face.sighting_id).length;
  }
  let kept = 0;
  for await (const { track } of indexVideo(file, { query, signal })) kept += track?.sighting_id ? 1 : 0;
  return kept;
}

/** Files whose faces are to be kept. They go one at a time, also while another page is shown. */
export class Uploads {
  #status = new Status();
  #faults = div("stack tight");
  node = div("stack tight", this.#status.node, this.#faults);
  /** @type {Upload[]} */
  #waiting = [];
  /** @type {Map<Upload, string>} */
  #failed = new Map();
  #stopping = new AbortController();
  #isRunning = false;
  #onkept;

  /** @param {() => unknown} onkept */
  constructor(onkept) {
    this.#onkept = onkept;
  }

  get hasWork() {
    return this.#waiting.length > 0;
  }

  /** @param {File[]} files */
  add(files) {
    this.#waiting.push(...files.map((file) => ({ file, collection: session.collection })));
    this.#run();
  }

  async #run() {
    if (this.#isRunning) return;
    [this.#isRunning, this.#stopping] = [true, new AbortController()];
    const stop = button("Stop", () => this.#stopping.abort());
    let [files, faces, obstacle] = [0, 0, ""];
    while (this.#waiting.length && !obstacle) {
      const [upload] = this.#waiting;
      const progress = html("progress", {
        value: files,
        max: files + this.#waiting.length,
        "aria-label": "Kept so far",
      });
      this.#status.say(`Reading file ${files + 1} of ${files + this.#waiting.length}…`, "busy", progress, stop);
      try {
        faces += await keep(upload, this.#stopping.signal);
        files++;
        this.#onkept();
      } catch (error) {
        if (!(error instanceof ApiError)) obstacle = "Stopped.";
        else if (NEXT_WOULD_FAIL.some((code) => isDueTo(error, code))) obstacle = error.message;
        else this.#failed.set(upload, error.message);
      }
      if (!obstacle) this.#waiting.shift();
      this.#showFaults();
    }
    this.#isRunning = false;
    const kept = `Kept ${count(faces, "face")} from ${count(files, "file")}.`;
    if (!obstacle) return this.#status.say(kept, this.#failed.size ? "caution" : "done");
    const drop = button("Drop the rest", () => {
      this.#waiting = [];
      this.#status.clear();
    });
    this.#status.say(
      `${obstacle} ${kept} Still waiting: ${count(this.#waiting.length, "file")}.`,
      "caution",
      button("Go on", () => this.#run()),
      drop,
    );
  }

  #showFaults() {
    /** @type {(upload: Upload, again: boolean) => void} */
    const settle = (upload, again) => {
      this.#failed.delete(upload);
      this.#showFaults();
      if (!again) return;
      this.#waiting.push(upload);
      this.#run();
    };
    show(
      this.#faults,
      [...this.#failed].map(([upload, text]) => {
        const { name } = upload.file;
        const line = html("span", {}, isolated(name), ": ", text.replace(`${name}: `, ""));
        return div(
          "notice error",
          line,
          button("Try again", () => settle(upload, true)),
          button("×", () => settle(upload, false), "quiet", "Dismiss"),
        );
      }),
    );
  }
}
