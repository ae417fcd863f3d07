/** @import { RecognizeReply } from "api" */
/** @import { Options } from "../core/api.js" */
import { ApiError, call, indexVideo, isDueTo } from "../core/api.js";
import { button, div, html, isolated, show } from "../core/dom.js";
import { session } from "../core/session.js";
import { count } from "../core/wording.js";
import { Status } from "../parts/status.js";

/** @typedef {{file: File, collection: string | null}} Upload */
/** @typedef {{kept: number, expired: number, damaged: number}} Tally Faces, faces and frames. */

const VIDEO_ENDING = /\.(mp4|m4v|mov|mkv|webm|avi|mpe?g|m?ts|m2ts|wmv|flv|3gp|gif)$/i;
const NEXT_WOULD_FAIL = ["unreachable", "unauthorized", "forbidden", "database_unavailable", "no_space"];

/** Adds to the tally. @type {(upload: Upload, tally: Tally, signal: AbortSignal) => Promise<void>} */
async function keep({ file, collection }, tally, signal) {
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
    for (const face of faces) tally[face.sighting_id ? "kept" : "expired"]++;
    return;
  }
  for await (const { track, skipped_frames } of indexVideo(file, { query, signal })) {
    if (track) tally[track.sighting_id ? "kept" : "expired"]++;
    tally.damaged += skipped_frames ?? 0;
  }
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
    const tally = { kept: 0, expired: 0, damaged: 0 };
    let [files, obstacle] = [0, ""];
    while (this.#waiting.length && !obstacle) {
      const [upload] = this.#waiting;
      const progress = html("progress", {
        value: files,
        max: files + this.#waiting.length,
        "aria-label": "Kept so far",
      });
      this.#status.say(`Reading file ${files + 1} of ${files + this.#waiting.length}…`, "busy", progress, stop);
      try {
        await keep(upload, tally, this.#stopping.signal);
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
    const losses = [
      ...(tally.expired ? [`Not kept, as older than this collection's limit: ${count(tally.expired, "face")}.`] : []),
      ...(tally.damaged ? [`Left out: ${count(tally.damaged, "damaged frame")}.`] : []),
    ];
    const kept = [`Kept ${count(tally.kept, "face")} from ${count(files, "file")}.`, ...losses].join(" ");
    if (!obstacle) return this.#status.say(kept, this.#failed.size || losses.length ? "caution" : "done");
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
