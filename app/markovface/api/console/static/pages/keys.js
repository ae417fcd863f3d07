/** @import { Collection, IssuedKey, Key, KeyRole } from "api" */
import { call, path, request } from "../core/api.js";
import { button, div, field, html, isolated, soft, table } from "../core/dom.js";
import { session } from "../core/session.js";
import { day } from "../core/wording.js";
import { confirmErasure, formDialog, keepOpen, openDialog } from "../parts/dialog.js";

/** @type {Record<KeyRole, string>} */
const ROLES = { recognize: "Recognise", record: "Recognise, and keep sightings", manage: "Manage" };

/** @param {string} secret */
function reveal(secret) {
  const text = html("input", { value: secret, readonly: true, class: "secret", onfocus: () => text.select() });
  const copy = button("Copy", async () => {
    await navigator.clipboard.writeText(secret);
    copy.textContent = "Copied";
  });
  const footer = html(
    "footer",
    {},
    div(
      "row end",
      isSecureContext && copy,
      button("Done", () => dialog.close(), "primary"),
    ),
  );
  const dialog = openDialog(
    "The new key",
    div("", div("body", field("Secret", text, "Store it now. It is never shown again.")), footer),
  );
  keepOpen(dialog);
}

/** The first key closes an open service, so it must be one that can make others. @param {Collection[]} collections */
async function create(collections) {
  const isFirst = !session.key;
  const label = html("input", { maxlength: 200, autocomplete: "off" });
  const role = html(
    "select",
    { disabled: isFirst },
    Object.entries(ROLES).map(([value, text]) =>
      html("option", { value, selected: isFirst && value === "manage" }, text),
    ),
  );
  const reach = html(
    "select",
    { disabled: isFirst },
    html("option", { value: "" }, "All collections"),
    collections.map(({ name }) => html("option", { value: name }, name)),
  );
  const warning =
    isFirst &&
    html(
      "p",
      { class: "notice caution" },
      "From the first key on, every request needs one, for good. So the first may do everything.",
    );
  let secret = "";
  await formDialog(
    "New key",
    [warning, field("What it is for", label), field("May", role), field("In", reach)],
    "Create",
    async () => {
      /** @type {IssuedKey} */
      const issued = await call("POST", "keys", {
        json: { role: role.value, collection: reach.value || null, label: label.value.trim() || null },
      });
      secret = issued.key;
      if (isFirst) session.use(secret, session.collection);
    },
  );
  if (secret) reveal(secret);
}

/** @type {(keys: Key[], collections: Collection[], onchange: () => unknown) => HTMLElement} */
export function keysCard(keys, collections, onchange) {
  /** @param {Key} key */
  async function revoke({ id, label }) {
    const text = "Whatever uses it stops working at once, and so does this console if it is the key in use.";
    if (
      await confirmErasure(`Revoke ${label ?? "this key"}?`, text, () => request("DELETE", path`keys/${id}`), "Revoke")
    )
      onchange();
  }
  const rows = keys.map((key) => [
    isolated(key.label ?? key.id),
    ROLES[key.role],
    isolated(key.collection ?? "All collections"),
    day(key.created_at),
    div(
      "row end",
      button("Revoke", () => revoke(key), "quiet danger", `Revoke ${key.label ?? key.id}`),
    ),
  ]);
  const none = session.key
    ? "No key is stored. Those of the service's own settings are not listed."
    : "There is no key, so the service answers only on this machine.";
  const title = div("", html("h2", {}, "Keys"), soft("Give each program one that may do no more than it needs."));
  return html(
    "section",
    { class: "card", "aria-label": "Keys" },
    div(
      "row spread",
      title,
      button("New key", () => create(collections).then(onchange)),
    ),
    rows.length ? table(["For", "May", "In", "Made", ""], rows) : soft(none),
  );
}
