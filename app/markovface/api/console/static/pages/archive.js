/** @import { Group, GroupPage } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, path } from "../core/api.js";
import { button, div, emptyState, heading, html, link, settled, show, soft } from "../core/dom.js";
import { count, day } from "../core/wording.js";
import { formDialog } from "../parts/dialog.js";
import { dropZone, PHOTOS, VIDEOS } from "../parts/drop-zone.js";
import { Pager } from "../parts/pager.js";
import { sightingImage } from "../parts/sightings.js";
import { Status } from "../parts/status.js";
import { nameGroup } from "./group.js";
import { Uploads } from "./uploads.js";

/** @returns {Page} */
export function archivePage() {
  /** @type {Map<string, Group>} */
  const selected = new Map();
  const [status, tools] = [new Status(), div("row")];
  const uploads = new Uploads(settled(() => wall.refresh()));

  function showTools() {
    show(
      tools,
      selected.size > 1
        ? button(`Merge ${selected.size} groups`, merge, "primary")
        : soft("Tick groups of one person to merge them."),
    );
  }

  function unselect() {
    selected.clear();
    for (const tick of wall.node.querySelectorAll("input")) tick.checked = false;
    showTools();
  }

  async function merge() {
    const [first, ...others] = [...selected.values()];
    const covers = div(
      "wall small",
      [first, ...others].map(({ cover }) => sightingImage(cover)),
    );
    const hasMerged = await formDialog("Are these one person?", covers, "Merge", async () => {
      for (const { id } of others) await call("POST", path`groups/${first.id}/merge`, { json: { group_id: id } });
    });
    if (hasMerged) unselect();
    wall.refresh();
  }

  /** @param {Group} group */
  function tile(group) {
    const tick = html("input", {
      type: "checkbox",
      "aria-label": "Select this group",
      checked: selected.has(group.id),
    });
    tick.addEventListener("change", () => {
      if (tick.checked) selected.set(group.id, group);
      else selected.delete(group.id);
      showTools();
    });
    async function name() {
      const named = await nameGroup(group);
      if (!named) return;
      status.say(named.text, named.tone, link("Their page", `person/${named.person.id}`));
      wall.refresh();
    }
    const caption = html(
      "span",
      { class: "caption" },
      html("b", {}, count(group.size, "face")),
      html("span", {}, day(group.last_seen)),
    );
    return div(
      "group",
      link([sightingImage(group.cover), caption], `group/${group.id}`, "tile"),
      html("label", { class: "tick" }, tick),
      button("Name", name),
    );
  }

  const wall = new Pager({
    noun: "group",
    kind: "wall",
    fetch: (query) => /** @type {Promise<GroupPage>} */ (call("GET", "groups", { query })),
    tile,
    ondraw(groups) {
      for (const id of selected.keys()) if (!groups.some((group) => group.id === id)) selected.delete(id);
      showTools();
    },
    empty: () =>
      emptyState(
        "No unnamed groups",
        "Faces of one stranger gather here, once there are two. Named and lone faces are under Search.",
        link("Search all faces", "search", "button"),
      ),
  });
  showTools();
  const zone = dropZone({
    what: "photos and videos",
    accept: `${PHOTOS},${VIDEOS}`,
    multiple: true,
    onfiles: (files) => uploads.add(files),
  });
  const top = heading("Archive", "Each face is kept, with its file's name and time. The files themselves are not.");
  return {
    node: div(
      "stack",
      top,
      zone,
      uploads.node,
      div("row spread toolbar", html("h2", {}, "Who is this?"), tools),
      status.node,
      wall.node,
    ),
    enter: () => wall.refresh(),
    forget() {
      unselect();
      status.clear();
      wall.clear();
    },
    hasWork: () => uploads.hasWork,
  };
}
