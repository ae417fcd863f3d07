// Why a face has its name, or none. The verdict and the chain come from the same reply as its card.
/** @import { RecognizedFace, RecognizeReply } from "api" */
/** @import { Child } from "../core/dom.js" */
/** @import { Photo } from "../parts/images.js" */
import { call } from "../core/api.js";
import { bar, button, div, html, isolated, show, soft, svg, table } from "../core/dom.js";
import { fullName, oneIn, REASONS } from "../core/wording.js";
import { contours, picture } from "../parts/drawing.js";
import { portrait, qualityBadge } from "../parts/images.js";
import { Status } from "../parts/status.js";

/** @typedef {{file: File, photo: Photo, reply: RecognizeReply}} Result */

export const STATES = 10; // the most that a chain has by default
const DECADES = 6; // of the scale of strangers' rates

/** @type {(title: string, text: string, content: Child) => HTMLElement} */
const part = (title, text, content) => div("stack tight", html("h3", {}, title), soft(text), content);

/** @type {(title: Child, image: Child) => HTMLElement} */
const figure = (title, image) => html("figure", {}, image, html("figcaption", {}, title));

/** Where a likeness stands against the threshold, on a logarithmic scale. @type {(rate: number, limit: number) => HTMLElement} */
function gauge(rate, limit) {
  const place = (/** @type {number} */ share) => Math.min(-Math.log10(share) / DECADES, 1);
  const scale = html("div", { class: "gauge", style: { "--value": place(rate), "--limit": place(limit) } });
  return html(
    "div",
    { "aria-hidden": "true" },
    scale,
    div("row spread soft", html("small", {}, "Like any stranger"), html("small", {}, "Close enough for a name")),
  );
}

/** @type {(face: RecognizedFace, result: Result) => Child} */
function verdict({ match, reason, candidates, quality, box }, { photo, reply }) {
  const nearest = candidates.find(({ person_id }) => person_id === match?.person_id) ?? candidates[0];
  const name = isolated(fullName(nearest));
  const [rate, limit] = [nearest.stranger_rate, reply.false_match_rate];
  const strangers =
    rate > 0.5 ? "Most strangers look as much like them." : `Of strangers, ${oneIn(rate)} looks as much like them.`;
  return [
    html("p", { class: "verdict" }, match ? ["This is ", name, "."] : `Unknown. ${reason ? REASONS[reason] : ""}`),
    div(
      "compared",
      figure("This face", picture(photo, { label: "This face", around: box })),
      figure([match ? "Enrolled: " : "Nearest: ", name.cloneNode(true)], portrait(nearest.person_id, nearest.name)),
    ),
    gauge(rate, limit),
    html("p", {}, `${strangers} A name needs ${oneIn(limit)} or fewer.`),
    div("row", qualityBadge(quality)),
  ];
}

/** @type {(face: RecognizedFace, photo: Photo) => Child} */
function chainView({ chain, candidates, box }, photo) {
  if (!chain) return soft("No chain ran for this face, so its first ranking stands.");
  const names = chain.states.map((id, i) => `${i + 1}. ${candidates.find((one) => one.person_id === id)?.name ?? ""}`);
  const alignments = chain.alignments.map((points, i) => {
    const fitted = picture(
      photo,
      { around: box, label: `Aligned as ${names[i]}` },
      svg("path", { d: contours(points), class: "known" }),
    );
    return figure(isolated(names[i]), fitted);
  });
  const shaded = (/** @type {number} */ value) =>
    html("td", { class: "shaded", style: { "--value": value } }, value.toFixed(2));
  const share = (/** @type {number} */ value) => bar(value, value.toFixed(3));
  const transitions = chain.transition.map((row, i) => [isolated(names[i]), ...row.map(shaded)]);
  const limits = names.map((name, i) => [isolated(name), share(chain.initial[i]), share(chain.limit[i])]);
  return [
    part(
      "Alignments",
      "Each person who could still win fits their own shape model to the face.",
      div("wall small", alignments),
    ),
    part(
      "Transitions",
      "Aligned as the row's person, how likely the face is each column's.",
      table(["", ...names.map((_, i) => `${i + 1}`)], transitions),
    ),
    part(
      "π0 and π",
      "Before the chain runs, and where it settles. These only rank the enrolled: they do not say that it is one of them.",
      table(["", "π0", "π"], limits),
    ),
  ];
}

/** A search of its own, with the paper's equations to the letter. @type {(face: RecognizedFace, result: Result) => HTMLElement} */
function paperView({ box }, { file, photo }) {
  const [status, node] = [new Status(), div("stack")];
  const load = () =>
    status.during("Running the chain…", async () => {
      /** @type {RecognizeReply} */
      const { faces } = await call("POST", "recognize", {
        query: { explain: true, mode: "paper", top_k: STATES },
        parts: [["image", file]],
      });
      const note = soft(
        "A second search, with the paper's equations to the letter. It does not change the verdict above.",
      );
      const same = faces.find((face) => JSON.stringify(face.box) === JSON.stringify(box));
      const view = same ? chainView(same, photo) : soft("Without the mixture, this face is too doubtful to search.");
      show(node, html("h3", {}, "The paper's chain"), note, view);
    });
  show(node, div("row", button("Compare with the paper's chain", load)), status.node);
  return node;
}

/** For a face that has candidates. @type {(index: number, result: Result) => HTMLElement} */
export function whyView(index, result) {
  const face = result.reply.faces[index];
  const rows = face.candidates.map((one) => [
    isolated(fullName(one)),
    oneIn(one.stranger_rate),
    one.distance.toFixed(3),
  ]);
  const details = div(
    "stack",
    table(["Candidate", "Strangers as like", "Distance"], rows),
    chainView(face, result.photo),
    face.landmarks && paperView(face, result),
  );
  return html(
    "section",
    { class: "stack why", "aria-label": "Why" },
    verdict(face, result),
    html("details", {}, html("summary", {}, "Candidates and the Markov chain"), details),
  );
}
