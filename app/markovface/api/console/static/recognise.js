import { call } from "./api.js";
import { openCamera } from "./camera.js";
import { bar, button, heading, html, show, table } from "./dom.js";
import { dial, faceMarks, facing, photo } from "./drawing.js";
import { whyView } from "./why.js";
import { addressOf, dropZone, PHOTOS, Status } from "./widgets.js";
import { noFaceText, qualityText, whyUnknown } from "./wording.js";

const nameOf = (face) => face.match?.name ?? "Unknown";

function faceCard(face, explain) {
  const { pose, candidates } = face;
  const rows = candidates.map((c) => [c.name, bar(c.confidence, `${(100 * c.confidence).toFixed(1)}%`), c.distance.toFixed(3)]);
  const first = face.reason === "nobody_enrolled" && [" ", html("a", { href: "#enroll" }, "Enroll somebody")];
  return html("section", { class: "card" },
    html("div", { class: "row spread" },
      html("div", {}, html("h2", {}, nameOf(face)), html("p", { class: "soft" }, `Facing: ${facing(pose.yaw)}. Roll: ${Math.round(pose.roll)}°. ${qualityText(face.quality)}`)),
      dial(pose.yaw)),
    face.reason && html("p", {}, whyUnknown(face), first),
    rows.length > 0 && table(["Candidate", "Confidence", "Distance"], rows),
    explain && face.landmarks && rows.length > 0 && html("div", {}, button("Why?", explain)));
}

export function recognisePage(signal) {
  const status = new Status();
  const [picture, cards, why] = [1, 2, 3].map(() => html("div", { class: "stack" }));
  const empty = html("p", { class: "empty" }, "Boxes, landmarks, head pose and ranked candidates appear here. Photos are not stored.");
  const recognise = (file, until) => call("POST", "recognize", { parts: [["image", file]], signal: until });
  const marked = (address, { image, faces }) =>
    photo(address, image, { label: "The faces found" }, faces.map((face) => faceMarks(face, image, nameOf(face))));
  const noFace = (image) => html("p", { class: "card empty" }, noFaceText(image));
  let current = new AbortController();
  let camera = null;

  function begin() {
    current.abort();
    [current, camera, empty.hidden, toggle.textContent] = [new AbortController(), null, true, "Use the webcam"];
    [picture, cards, why].forEach((node) => show(node));
    return AbortSignal.any([signal, current.signal]);
  }

  const still = ([file]) => status.during("Recognising…", async () => {
    const until = begin();
    const [address, reply] = [addressOf(file, until), await recognise(file, until)];
    const explain = (index) => () => {
      show(why, whyView(file, address, index, until)).firstChild.focus();
    };
    show(picture, marked(address, reply));
    show(cards, reply.faces.length ? reply.faces.map((face, index) => faceCard(face, explain(index))) : noFace(reply.image));
  });

  const live = () => status.during("Opening the webcam…", async () => {
    const until = begin();
    const opened = (camera = await openCamera(until));
    const overlay = html("div");
    show(picture, html("div", { class: "live" }, opened.video, overlay));
    await opened.video.play();
    toggle.textContent = "Freeze this frame";
    status.say();
    while (!until.aborted) {
      const reply = await recognise(await opened.capture(), until);
      show(overlay, marked(null, reply));
      show(cards, reply.faces.length ? reply.faces.map((face) => faceCard(face)) : noFace(reply.image));
      await new Promise((resolve) => setTimeout(resolve, 60));
    }
  });

  const toggle = button("Use the webcam", async () => (camera ? still([await camera.capture()]) : live()));
  return [
    heading("Recognise", "Who is in a photo, or in front of the webcam."),
    dropZone({ what: "a photo", accept: PHOTOS, onfiles: still }, toggle),
    status.node,
    empty,
    html("div", { class: "columns" }, picture, cards),
    why,
  ];
}
