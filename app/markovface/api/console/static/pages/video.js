/** @import { Track } from "api" */
/** @import { Page } from "../core/session.js" */
import { indexVideo } from "../core/api.js";
import { button, div, emptyState, heading, html, show } from "../core/dom.js";
import { session } from "../core/session.js";
import { clock, count, noFaceText } from "../core/wording.js";
import { dropZone, VIDEOS } from "../parts/drop-zone.js";
import { Status } from "../parts/status.js";
import { Player } from "./player.js";
import { Timeline } from "./timeline.js";

const RATES = [1, 2, 5, 10, 25];

/** @returns {Page} */
export function videoPage() {
  const status = new Status();
  const result = div(
    "stack",
    emptyState(
      "Choose a video",
      "You get a timeline of who is on screen, and where they face. The video is not stored.",
    ),
  );
  const fps = html(
    "select",
    {},
    RATES.map((rate) => html("option", { selected: rate === 5 }, `${rate}`)),
  );
  let shown = new AbortController();
  let running = 0;
  const elsewhere = new Status();
  /** @type {{file: File, collection: string} | null} */
  let indexed = null;

  /** @param {File} file */
  async function index(file) {
    shown.abort();
    shown = new AbortController();
    indexed = { file, collection: session.collection ?? "default" };
    elsewhere.clear();
    const [until, cancelling] = [shown.signal, new AbortController()];
    /** @type {(Track & {alias: string})[]} */
    const tracks = [];
    const player = new Player(file, tracks, until);
    const timeline = new Timeline((time) => player.seek(time));
    const progress = html("progress", { "aria-label": "Indexed so far" });
    let [reached, duration] = [0, 0];
    player.addEventListener("seek", () => timeline.setPlayhead(player.time));
    status.say(
      "Indexing…",
      "busy",
      progress,
      button("Cancel", () => cancelling.abort()),
    );
    show(result);
    running++;
    try {
      const query = { fps: fps.value, stills: !(await player.canPlay) };
      for await (const event of indexVideo(file, { query, signal: AbortSignal.any([until, cancelling.signal]) })) {
        if (!result.childElementCount) show(result, div("columns even", div("sticky", player.node), timeline.node));
        reached = event.type === "done" ? (event.duration ?? 0) : (event.time ?? reached);
        duration = event.duration ?? duration;
        timeline.setExtent(reached, Math.max(duration, reached, event.track?.end ?? 0));
        if (duration) progress.value = reached / duration;
        player.addStill(event);
        if (event.track) {
          tracks.push({ ...event.track, alias: timeline.add(event.track) });
          player.redraw();
        }
        if (event.type !== "done") continue;
        const skipped = event.skipped_frames ? ` Left out: ${count(event.skipped_frames, "damaged frame")}.` : "";
        status.say(
          (tracks.length ? `${count(tracks.length, "track")} in ${clock(duration)}.` : noFaceText(event)) + skipped,
          "done",
        );
      }
    } catch (error) {
      if (until.aborted || !(error instanceof Error)) return;
      const cause = cancelling.signal.aborted ? "Cancelled." : error.message;
      const extent = `Indexed only up to ${clock(reached)}${duration ? ` of ${clock(duration)}` : ""}, without anybody who was still on screen then.`;
      const again = button("Start again", () => index(file));
      status.say(
        result.childElementCount ? `${cause} ${extent}` : cause,
        cancelling.signal.aborted ? "caution" : "error",
        again,
      );
    } finally {
      running--;
    }
  }

  const zone = dropZone(
    { what: "a video", accept: VIDEOS, onfiles: ([file]) => index(file) },
    html("label", { class: "row soft" }, "Frames a second", fps),
  );
  return {
    node: div(
      "stack",
      heading("Video", "Who is on screen, when, and facing where."),
      zone,
      status.node,
      elsewhere.node,
      result,
    ),
    enter() {
      if (!indexed || !result.childElementCount || indexed.collection === (session.collection ?? "default"))
        return elsewhere.clear();
      const { file, collection } = indexed;
      elsewhere.say(
        `These names are from the collection ${collection}.`,
        "caution",
        button("Index it in this one", () => index(file)),
      );
    },
    hasWork: () => running > 0,
  };
}
