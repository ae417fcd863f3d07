/** @import { Child, Children } from "../core/dom.js" */
import { button, div, html, rememberFocus } from "../core/dom.js";
import { Status } from "./status.js";

/**
 * Opens a modal dialog, whose footer stays in view. It is removed when it closes.
 * @type {(title: string, content: HTMLElement, wide?: boolean) => HTMLDialogElement}
 */
export function openDialog(title, content, wide = false) {
  const [dialog, restore] = [html("dialog", { "aria-label": title, class: wide && "wide" }, content), rememberFocus()];
  dialog.addEventListener("close", () => {
    dialog.remove();
    restore();
  });
  content.classList.add("sheet");
  content.prepend(html("h2", {}, title));
  document.body.append(dialog);
  dialog.showModal();
  return dialog;
}

/** From now on, going to another page does not close it. @param {HTMLDialogElement} dialog */
export function keepOpen(dialog) {
  dialog.dataset.holdsWork = "true";
}

/**
 * A form that stays open, with what was entered, until its work has succeeded. Resolves to whether it has.
 * @param {string} title
 * @param {Child} content
 * @param {string} action The text of its main button.
 * @param {(insists: boolean) => unknown} work
 * @param {{kind?: string, wide?: boolean, mayInsist?: (error: unknown) => boolean}} [options]
 *   `mayInsist` picks the errors that the user can overrule, until they change anything.
 * @returns {Promise<boolean>}
 */
export function formDialog(title, content, action, work, { kind = "primary", wide, mayInsist } = {}) {
  const status = new Status();
  let isWorking = false;
  let edits = 0;

  /** @param {boolean} insists */
  async function submit(insists) {
    if (isWorking) return;
    const before = edits;
    /** @type {(error: unknown) => Children} */
    const remedies = (error) => [
      edits === before && mayInsist?.(error) && button("It is this person all the same", () => submit(true)),
    ];
    isWorking = true;
    keepOpen(dialog);
    if (await status.during("One moment…", () => work(insists), remedies)) dialog.close("done");
    isWorking = false;
  }

  const close = button("Cancel", () => isWorking || dialog.close());
  const form = html(
    "form",
    {},
    div("body", content),
    html("footer", {}, status.node, div("row end", close, html("button", { class: kind }, action))),
  );
  form.addEventListener("input", () => {
    edits++;
    keepOpen(dialog);
    if (!isWorking) status.clear();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submit(false);
  });
  const dialog = openDialog(title, form, wide);
  dialog.addEventListener("cancel", (event) => isWorking && event.preventDefault());
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue === "done")));
}

/** @type {(title: string, text: string, work: () => unknown, action?: string) => Promise<boolean>} */
export const confirmErasure = (title, text, work, action = "Erase") =>
  formDialog(title, html("p", {}, text, " This cannot be undone."), action, work, { kind: "danger" });
