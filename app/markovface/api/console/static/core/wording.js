// The API's codes and figures, in plain words.
/** @import { Defect, EnrollWarning, Problem, Reason } from "api" */

/** @type {Record<string, string>} */
const PROBLEMS = {
  unreachable: "The service cannot be reached. Check that it is running.",
  unauthorized: "This service needs an API key.",
  forbidden: "This key may not do that. Enter one with more rights.",
  overloaded: "The service is busy. Try again in a moment.",
  database_unavailable: "The service cannot reach its database.",
  name_taken: "Somebody already has this name. Choose another, or give this person an ID to tell them apart.",
  ambiguous_name: "Several persons have this name. Give the ID of the one you mean.",
  external_id_taken: "Somebody else already has this ID.",
  collection_exists: "There is already a collection of this name.",
  collection_not_found: "This collection has been erased.",
  person_not_found: "This person is no longer enrolled.",
  group_not_found: "This group has been named, or has ended.",
  seen_together: "These groups are in one picture together, so they are different people.",
  different_person: "This does not look like the same person.",
  face_not_aligned: "The face is turned too far, or too unclear.",
  no_face: "No usable face was found.",
  bad_landmarks: "These points do not fit a face. Move the last one back, or reset them.",
};

/** @type {(problem: Pick<Problem, "code" | "detail" | "errors">) => string} */
export function problemText({ code, detail, errors }) {
  if (!errors?.length) return PROBLEMS[code] ?? detail.replaceAll("`", "");
  const isOfGroup = errors.every((one) => one.code in PROBLEMS && /^sighting-\d+\.jpg$/.test(one.filename ?? ""));
  if (isOfGroup) return `Nothing was enrolled. ${PROBLEMS[errors[0].code]}`; // those names mean nothing to a user
  const lines = errors.map((one) => (one.code in PROBLEMS ? `${one.filename}: ${PROBLEMS[one.code]}` : one.detail));
  return ["Nothing was enrolled.", ...lines].join("\n");
}

/** @type {Record<string, string>} */
const WARNINGS = {
  duplicate_photo: "This photo was already there.",
  photos_disagree: "This may show somebody else than the other photos.",
};

/** @param {EnrollWarning} warning */
export const warningText = ({ code, filename, detail }) =>
  filename && code in WARNINGS ? `${filename}: ${WARNINGS[code]}` : detail.replaceAll("`", "");

/** @type {Record<Reason, string>} */
export const REASONS = {
  nobody_enrolled: "Nobody is enrolled yet.",
  not_alike: "Not like anybody enrolled, or not enough to rule out a stranger.",
  low_quality: "The face is too unclear to be sure.",
  ambiguous: "Two enrolled persons are as likely.",
  matched_elsewhere: "Another face in this picture has that name.",
};

/** @type {Record<Defect, string>} */
export const DEFECTS = {
  small: "small",
  blurred: "blurred",
  dark: "dark",
  covered: "partly covered",
  turned: "turned away",
  cut_off: "cut off",
};

/** @param {{min_face?: number | null}} image */
export const noFaceText = (image) => `No face of ${image.min_face} pixels or more was found.`;

/** @type {(number: number, noun: string) => string} */
export const count = (number, noun) => `${number.toLocaleString()} ${noun}${number === 1 ? "" : "s"}`;

/** A share of strangers, as in "1 in 1,000". @param {number} rate */
export const oneIn = (rate) =>
  rate < 1e-6 ? "under 1 in a million" : `1 in ${Number((1 / rate).toPrecision(2)).toLocaleString()}`;

/** As in "30° left, 15° up". @param {{yaw: number, pitch?: number | null}} pose */
export function facing({ yaw, pitch }) {
  /** @type {(angle: number, more: string, less: string) => string | false} */
  const part = (angle, more, less) =>
    Math.abs(angle) >= 11.25 && `${Math.abs(angle).toFixed(0)}° ${angle > 0 ? more : less}`;
  return [part(yaw, "right", "left"), part(pitch ?? 0, "up", "down")].filter(Boolean).join(", ") || "frontal";
}

/** @param {number} seconds */
export function clock(seconds) {
  const tenths = Math.round(10 * seconds);
  return `${Math.floor(tenths / 600)}:${((tenths % 600) / 10).toFixed(1).padStart(4, "0")}`;
}

/** @param {string} time */
export const day = (time) => new Date(time).toLocaleDateString(undefined, { dateStyle: "medium" });

/** @param {string} time */
export const moment = (time) => new Date(time).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });

/** Namesakes differ by their id. @param {{name: string, external_id: string | null}} person */
export const fullName = ({ name, external_id }) => (external_id ? `${name} (${external_id})` : name);
