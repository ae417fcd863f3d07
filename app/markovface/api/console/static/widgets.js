// The parts that several pages share: a status line, dialogs and a drop zone.
import { button, html } from "./dom.js";

export class Status {
  node = html("p", { class: "notice", role: "status" });
  #latest = 0;

  say(text = "", tone = "") {
    this.node.className = `notice ${tone}`;
    this.node.textContent = text;
  }

  /** Shows `text` during the work, and its error afterwards. The work is given a test for being superseded. */
  async during(text, work) {
    const turn = ++this.#latest;
    const current = () => turn === this.#latest;
    this.say(text, "busy");
    try {
      await work(current);
      if (current() && this.node.classList.contains("busy")) this.say();
    } catch (error) {
      if (current()) this.say(error.name === "AbortError" ? "" : error.message, "error");
    }
  }
}

/** Resolves to whether the dialog was confirmed. */
export function ask(title, content, action, { kind = "primary", wide = false } = {}) {
  const dialog = html("dialog", { "aria-label": title, class: wide && "wide" },
    html("form", { method: "dialog", class: "stack" }, html("h2", {}, title), content,
      html("div", { class: "row" }, button("Cancel", () => dialog.close()), html("button", { value: "yes", class: kind }, action))));
  document.body.append(dialog);
  dialog.showModal();
  dialog.querySelector("circle[tabindex='0']")?.focus();
  return new Promise((resolve) => dialog.addEventListener("close", () => {
    dialog.remove();
    resolve(dialog.returnValue === "yes");
  }));
}

export function dropZone({ what, accept, multiple = false, onfiles }, ...extras) {
  const take = (files) => files.length && onfiles([...files].slice(0, multiple ? undefined : 1));
  const input = html("input", { type: "file", accept, multiple, hidden: true, onchange() {
    take(input.files);
    input.value = "";
  } });
  const zone = html("div", {
    class: "drop row",
    ondragover: () => zone.classList.add("over"),
    ondragleave: () => zone.classList.remove("over"),
    ondrop(event) {
      zone.classList.remove("over");
      take(event.dataTransfer.files);
    },
  }, html("span", { class: "soft" }, `Drop ${what} here`), input, button(`Choose ${what}`, () => input.click()), extras);
  return zone;
}

/** An address for a file, which lasts until the page is left. */
export function addressOf(blob, signal) {
  const address = URL.createObjectURL(blob);
  signal.addEventListener("abort", () => URL.revokeObjectURL(address));
  return address;
}

export const PHOTOS = "image/*,.heic,.heif,.pgm";
