// The API's codes, in plain words.

const REASONS = {
  nobody_enrolled: "Nobody is enrolled yet.",
  not_alike: "Not like anybody enrolled, or not enough to rule out a stranger.",
  low_quality: "The face is too unclear to be sure.",
  ambiguous: "Two enrolled persons are as likely.",
  matched_elsewhere: "Another face in this picture has that name.",
};

/** Why a face has no name, and how far its first candidate is from having one. */
export function whyUnknown({ reason, candidates: [first] }) {
  const near = first && first.confidence > 0.2 && ["not_alike", "low_quality"].includes(reason);
  const odds = near && ` About 1 stranger in ${Math.round(1 / first.stranger_rate).toLocaleString()} scores as high as the first candidate.`;
  return REASONS[reason] + (odds || "");
}

export const noFaceText = ({ min_face: height }) => `No face of ${height} pixels or more was found.`;

export function qualityText({ score, problems }) {
  const faults = problems.map((problem) => problem.replace("_", " ")).join(", ");
  return `Quality: ${Math.round(100 * score)}%${faults && ` (${faults})`}.`;
}

/** A line for each file of a refused enrollment. */
export const refusalText = (errors) => ["Nothing was enrolled.", ...errors.map(({ code, filename, detail }) =>
  (code === "different_person" ? `${filename}: This does not look like the same person.` : detail))].join("\n");
