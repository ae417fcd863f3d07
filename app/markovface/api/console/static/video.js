import { lines, request } from "./api.js";
import { button, count, heading, html, show } from "./dom.js";
import { facing } from "./drawing.js";
import { addressOf, dropZone, Status } from "./widgets.js";
import { noFaceText } from "./wording.js";

const STEP = 22.5;
const clock = (seconds) => `${Math.floor(seconds / 60)}:${(seconds % 60).toFixed(1).padStart(4, "0")}`;
const turn = (orientation) => ({ class: `turn ${orientation < 0 ? "left" : "right"}`, style: { "--value": Math.abs(orientation) / 4 } });

/** One lane for each person, and one for each stranger's track. */
function timeline(tracks, duration, seek) {
  const lanes = Map.groupBy(tracks.toSorted((a, b) => a.start - b.start), (track) => track.match?.person_id ?? track);
  const percent = (seconds) => `${(100 * seconds) / duration}%`;
  const segment = (name, { start, end, orientation }) => {
    const [look, title] = [turn(orientation), `${name}, ${clock(start)} to ${clock(end)}, ${facing(orientation * STEP)}`];
    const style = { ...look.style, left: percent(start), width: percent(end - start) };
    return html("button", { type: "button", class: look.class, style, title, "aria-label": title, onclick: () => seek(start) });
  };
  return html("section", { class: "card", "aria-label": "Timeline" },
    [...lanes.values()].map((own) => {
      const name = own[0].match?.name ?? "Unknown";
      return html("div", { class: "lane" }, name, html("div", { class: "track" }, own.map((t) => t.segments.map((s) => segment(name, s)))));
    }),
    html("div", { class: "lane soft" }, html("span"), html("div", { class: "row spread" }, [0, 0.5, 1].map((x) => html("span", {}, clock(x * duration))))),
    html("div", { class: "row" }, [-4, -2, 0, 2, 4].map((orientation) => html("span", turn(orientation), facing(orientation * STEP)))));
}

export function videoPage(signal) {
  const [status, player, result] = [new Status(), html("div", { class: "stack" }), html("div", { class: "stack" })];
  const fps = html("select", {}, [1, 2, 5, 10, 25].map((rate) => html("option", { selected: rate === 5 }, `${rate}`)));
  const progress = html("progress", { "aria-label": "Indexed so far" });
  let run = new AbortController();
  const working = html("div", { class: "stack", hidden: true }, progress, html("div", {}, button("Cancel", () => run.abort())));

  async function index(file) {
    run.abort();
    run = new AbortController();
    const until = AbortSignal.any([signal, run.signal]);
    const src = addressOf(file, signal);
    const video = html("video", { src, controls: true, onerror: () => video.remove() });
    show(player, file.type === "image/gif" ? html("img", { src, class: "photo", alt: file.name }) : video);
    show(result);
    progress.removeAttribute("value");
    const options = { query: { fps: fps.value }, parts: [["video", file]], accept: "application/x-ndjson", signal: until };
    const tracks = [];
    let duration = 0;
    for await (const event of lines(await request("POST", "videos/index", options))) {
      if (event.error) throw new Error(event.error.detail);
      duration = Math.max(event.type === "done" ? 0 : duration, event.duration ?? 0, event.track?.end ?? 0);
      if (event.time != null && event.duration) progress.value = event.time / event.duration;
      if (event.track) tracks.push(event.track);
      if (tracks.length && event.type !== "progress") show(result, timeline(tracks, duration, (time) => (video.currentTime = time)));
      if (event.type === "done") return status.say(tracks.length ? `${count(tracks.length, "track")} in ${clock(duration)}.` : noFaceText(event), "done");
    }
    throw new Error("The service stopped before the end of the video.");
  }

  const onfiles = ([file]) => status.during("Indexing…", (current) => {
    working.hidden = false;
    return index(file).finally(() => (working.hidden = current()));
  });
  show(result, html("p", { class: "empty" }, "A timeline of persons and orientations appears here. Videos are not stored."));
  return [
    heading("Video", "Who is on screen, when, and facing where. MP4, MOV, MKV, WebM or GIF."),
    dropZone({ what: "a video", accept: "video/*,.mkv,.gif", onfiles }, html("label", { class: "soft" }, "Frames a second", fps)),
    status.node, working, result, player,
  ];
}
