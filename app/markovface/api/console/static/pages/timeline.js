/** @import { Track } from "api" */
import { button, div, html, isolated } from "../core/dom.js";
import { clock, facing, fullName } from "../core/wording.js";

const STEP = 22.5; // degrees of one orientation

/** @type {(node: HTMLElement, orientation: number) => HTMLElement} */
function tinted(node, orientation) {
  node.classList.add("turn", orientation < 0 ? "left" : "right");
  node.style.setProperty("--value", `${Math.abs(orientation) / 4}`);
  return node;
}

/** One lane for each person, and one for each stranger's track. Its places are shares of the CSS variable --duration. */
export class Timeline {
  #lanes = div("lanes");
  #scale = div("row spread");
  /** @type {Map<string | Track, HTMLElement>} */
  #rails = new Map();
  #rest = html("span", { class: "soft", hidden: true }, "Hatched: not indexed");
  #strangers = 0;
  #seek;

  /** @param {(time: number) => void} seek */
  constructor(seek) {
    this.#seek = seek;
    const legend = [-4, -2, 0, 2, 4].map((orientation) =>
      tinted(html("span", {}, facing({ yaw: orientation * STEP })), orientation),
    );
    const whole = div("lane soft", "Whole video", div("rail thin"));
    this.node = html(
      "section",
      { class: "card timeline", "aria-label": "Timeline" },
      div("lane soft", html("span"), this.#scale),
      whole,
      this.#lanes,
      div("row", legend, this.#rest),
    );
  }

  /** Returns the name of its lane. @param {Track} track */
  add(track) {
    const key = track.match?.person_id ?? track;
    const name = track.match ? fullName(track.match) : `Unknown ${++this.#strangers}`;
    const rail = this.#rails.get(key) ?? div("rail");
    if (!this.#rails.has(key))
      this.#lanes.append(div("lane", html("span", { class: "clipped", title: name }, isolated(name)), rail));
    this.#rails.set(key, rail);
    for (const { start, end, orientation } of track.segments) {
      const label = `${name}, ${clock(start)} to ${clock(end)}, ${facing({ yaw: orientation * STEP })}`;
      const segment = tinted(
        button("", () => this.#seek(start), "", label),
        orientation,
      );
      segment.title = label;
      segment.style.setProperty("--start", `${start}`);
      segment.style.setProperty("--end", `${end}`);
      rail.append(segment);
    }
    return name;
  }

  /** @type {(reached: number, duration: number) => void} */
  setExtent(reached, duration) {
    this.node.style.setProperty("--duration", `${duration || 1}`);
    this.node.style.setProperty("--reached", `${reached}`);
    this.#rest.hidden = reached >= duration;
    this.#scale.replaceChildren(...[0, 0.5, 1].map((share) => html("span", {}, clock(share * duration))));
  }

  /** @param {number} time */
  setPlayhead(time) {
    this.node.style.setProperty("--playhead", `${time}`);
  }
}
