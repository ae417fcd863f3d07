/** @import { RecognizedFace } from "api" */
/** @import { Child } from "../core/dom.js" */
/** @import { Result } from "./why.js" */
import { button, div, focus, html, isolated, link, show, soft } from "../core/dom.js";
import { facing, fullName, REASONS } from "../core/wording.js";
import { dial, picture } from "../parts/drawing.js";
import { qualityBadge } from "../parts/images.js";
import { whyView } from "./why.js";

/** Who a face is, under the number that it has in the photo. @type {(face: RecognizedFace, index: number, crop?: Child, action?: Child) => HTMLElement} */
export function faceSummary({ match, reason, pose, quality }, index, crop, action) {
  const number = html("span", { class: match ? "number known" : "number" }, `${index + 1}`);
  const title = div("title-line", number, html("h2", {}, isolated(match ? fullName(match) : "Unknown")));
  const facts = div("row", qualityBadge(quality), html("span", { class: "badge" }, dial(pose.yaw), facing(pose)));
  const sure = match && `${Math.min(Math.floor(100 * match.confidence), 99)}% sure.`;
  const first = reason === "nobody_enrolled" && [" ", link("Enroll somebody", "enroll")];
  const text = div(
    "stack tight",
    div("row spread nowrap", title, action),
    soft(reason ? REASONS[reason] : sure, first),
    facts,
  );
  return html("section", { class: "card", "aria-label": `Face ${index + 1}` }, div("summary", crop, text));
}

/** The card of a still photo's face. It and the face's `mark` in the photo light up together. @type {(index: number, result: Result, mark: SVGElement) => HTMLElement} */
export function faceCard(index, result, mark) {
  const face = result.reply.faces[index];
  const why = div("stack");
  const toggle = button(
    "Why?",
    () => {
      const opens = toggle.ariaExpanded !== "true";
      toggle.ariaExpanded = `${opens}`;
      show(why, opens && whyView(index, result));
      card.scrollIntoView({ block: "nearest" });
    },
    "quiet",
  );
  toggle.ariaExpanded = "false";
  const card = faceSummary(
    face,
    index,
    picture(result.photo, { label: "The face", around: face.box }),
    face.candidates.length > 0 && toggle,
  );
  card.append(why);
  function light() {
    const isLit = card.matches(":hover, :focus-within") || mark.matches(":hover");
    for (const node of [card, mark]) node.classList.toggle("lit", isLit);
  }
  for (const node of [card, mark]) {
    for (const type of ["pointerenter", "pointerleave", "focusin", "focusout"]) node.addEventListener(type, light);
  }
  mark.addEventListener("click", () => {
    focus(card);
    card.scrollIntoView({ block: "nearest" });
  });
  return card;
}
