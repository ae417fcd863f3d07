/** @import { EnrollReply, Group, Person } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, isDueTo, path } from "../core/api.js";
import { button, div, heading, link, show, soft } from "../core/dom.js";
import { count, day, warningText } from "../core/wording.js";
import { detailPage } from "../parts/detail-page.js";
import { formDialog } from "../parts/dialog.js";
import { PersonPicker } from "../parts/person-picker.js";
import { listed, sightingImage, sightingWall } from "../parts/sightings.js";
import { Status } from "../parts/status.js";

/**
 * Asks whom a group shows, and enrolls it. Resolves to what should be said about that, unless it was cancelled.
 * @param {Group} group
 * @returns {Promise<{person: Person, text: string, tone: "done" | "caution"} | undefined>}
 */
export async function nameGroup({ id, cover, size }) {
  const picker = new PersonPicker("Name");
  /** @type {EnrollReply[]} */
  const replies = [];
  const content = div(
    "beside",
    sightingImage(cover),
    div("stack tight", picker.node, soft(`All ${size} faces get this name, and the best are enrolled.`)),
  );
  const enroll = async (/** @type {boolean} */ force) =>
    replies.push(await call("POST", path`groups/${id}/enroll`, { json: { ...picker.fields, force } }));
  if (
    !(await formDialog("Who is this?", content, "Save", enroll, {
      mayInsist: (error) => isDueTo(error, "different_person"),
    }))
  )
    return;
  const [{ person, warnings }] = replies;
  const text = [`The group is now ${person.name}.`, ...new Set(warnings.map(warningText))].join("\n");
  return { person, text, tone: warnings.length ? "caution" : "done" };
}

/** @returns {Page} */
export function groupPage() {
  const [status, body] = [new Status(), div("stack")];

  /** @param {Group} group */
  async function name(group) {
    const named = await nameGroup(group);
    if (!named) return;
    show(body);
    status.say(named.text, named.tone, link("Their page", `person/${named.person.id}`));
  }

  /** @param {string} id */
  function load(id) {
    return status.during("", async (isCurrent) => {
      /** @type {Group} */
      const group = await call("GET", path`groups/${id}`).catch((error) => {
        if (isCurrent()) show(body);
        throw error;
      });
      if (!isCurrent() || location.hash !== `#group/${id}`) return;
      const wall = sightingWall(
        listed({ group_id: group.id }),
        () => null,
        () => load(id),
      );
      const span = [...new Set([group.first_seen, group.last_seen].map(day))].join(" to ");
      const text = `${count(group.size, "face")}, seen ${span}. Open one that does not belong to take it out.`;
      show(
        body,
        heading(
          "Unnamed group",
          text,
          button("Name", () => name(group), "primary"),
        ),
        wall.node,
      );
      wall.refresh();
    });
  }

  return detailPage({ back: link("← Archive", "archive"), status, body, load });
}
