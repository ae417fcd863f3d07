/** @import { PersonPage, RecognizeReply } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, isDueTo } from "../core/api.js";
import { button, div, emptyState, heading, link, pause, show } from "../core/dom.js";
import { noFaceText } from "../core/wording.js";
import { faceMarks, picture } from "../parts/drawing.js";
import { dropZone, PHOTOS } from "../parts/drop-zone.js";
import { previewOf } from "../parts/images.js";
import { Status } from "../parts/status.js";
import { Webcam } from "../parts/webcam.js";
import { faceCard, faceSummary } from "./face-card.js";
import { STATES } from "./why.js";

// In milliseconds:
const FRESH = 2000; // for which a live frame's names may stay on the moving picture
const PATIENCE = 15_000; // with a live frame's request
const BETWEEN_FRAMES = 60;
const AFTER_FAULT = 1000;

/** @returns {Page} */
export function recognisePage() {
  const status = new Status();
  const [still, cards, welcome] = [div("stack"), div("stack"), div("stack")];
  /** @type {Webcam} */
  const webcam = new Webcam(
    status,
    [button("Freeze this frame", async () => recognise(await webcam.capture()), "primary")],
    watch,
  );
  let current = new AbortController();
  /** @type {File | null} */
  let chosen = null;

  function clear() {
    current.abort();
    current = new AbortController();
    status.clear();
    for (const node of [still, cards, welcome]) show(node);
  }

  /** @param {File} file */
  function recognise(file) {
    webcam.stop();
    clear();
    chosen = file;
    const { signal } = current;
    status.during("Recognising…", async () => {
      /** @type {RecognizeReply} */
      const reply = await call("POST", "recognize", {
        query: { explain: true, top_k: STATES },
        parts: [["image", file]],
        signal,
      });
      const result = { file, reply, photo: await previewOf(file, reply.image, signal) };
      const marks = faceMarks(reply.faces, reply.image);
      show(still, picture(result.photo, { label: "The faces found" }, marks));
      show(
        cards,
        marks.length
          ? marks.map((mark, index) => faceCard(index, result, mark))
          : emptyState("No face", noFaceText(reply.image)),
      );
    });
  }

  /** @param {RecognizeReply | null} reply */
  function showLive(reply) {
    const photo = reply && { ...reply.image, address: "" };
    show(webcam.overlay, photo && picture(photo, { label: "The faces found" }, faceMarks(reply.faces, photo)));
    show(
      cards,
      reply &&
        (reply.faces.length
          ? reply.faces.map((face, i) => faceSummary(face, i))
          : emptyState("No face", noFaceText(reply.image))),
    );
  }

  /** A name never outlasts its frame by more than FRESH, whatever becomes of the next request. @param {AbortSignal} until */
  async function watch(until) {
    clear();
    chosen = null;
    let expiry = 0;
    until.addEventListener("abort", () => {
      clearTimeout(expiry);
      status.clear();
      showLive(null);
    });
    while (!until.aborted) {
      const [taken, signal] = [performance.now(), AbortSignal.any([until, AbortSignal.timeout(PATIENCE)])];
      try {
        /** @type {RecognizeReply} */
        const reply = await call("POST", "recognize", { parts: [["image", await webcam.capture()]], signal });
        const left = FRESH - (performance.now() - taken);
        clearTimeout(expiry);
        status.say(left > 0 ? "" : "The service is too slow to follow the webcam.", "caution");
        showLive(left > 0 ? reply : null);
        expiry = setTimeout(() => showLive(null), left);
        await pause(BETWEEN_FRAMES);
      } catch (error) {
        if (until.aborted || !(error instanceof Error)) return;
        const needsKey = isDueTo(error, "unauthorized") || isDueTo(error, "forbidden");
        if (needsKey) webcam.stop();
        showLive(null);
        status.say(`Not recognising. ${error.message}${needsKey ? "" : " Trying again…"}`, "error");
        await pause(AFTER_FAULT);
      }
    }
  }

  async function greet() {
    const { signal } = current;
    /** @type {PersonPage | null} */
    const persons = await call("GET", "persons", { query: { limit: 1 }, optional: true, signal }).catch(() => null);
    if (signal.aborted) return;
    show(
      welcome,
      persons?.total === 0
        ? emptyState(
            "Nobody is enrolled yet",
            "First enroll a person from a few photos. Or fill the archive, and name the faces that it finds.",
            link("Enroll somebody", "enroll", "button primary"),
            link("Open the archive", "archive", "button"),
          )
        : emptyState(
            "Choose a photo",
            "Each face gets a name or an honest “unknown”, and you can ask why. The photo is not stored.",
          ),
    );
  }

  const zone = dropZone({ what: "a photo", accept: PHOTOS, onfiles: ([file]) => recognise(file) }, webcam.button);
  const columns = div("columns", div("stack sticky", webcam.node, still), cards);
  return {
    node: div(
      "stack",
      heading("Recognise", "Who is in a photo, or in front of the webcam."),
      zone,
      status.node,
      welcome,
      columns,
    ),
    enter() {
      if (chosen)
        recognise(chosen); // anew, since persons may have changed
      else greet();
    },
    leave: () => webcam.stop(),
    forget() {
      webcam.stop();
      clear();
    },
  };
}
