/** @import { Children } from "../core/dom.js" */
import { button, html, show } from "../core/dom.js";

/** A line that says what is going on, or what went wrong. */
export class Status {
  node = html("div", { class: "notice", role: "status" });
  #latest = 0;

  /** @type {(text?: string, tone?: "" | "busy" | "done" | "caution" | "error", ...actions: Children) => void} */
  say(text = "", tone = "", ...actions) {
    this.node.className = `notice ${tone}`;
    show(this.node, text && html("span", {}, text), actions);
  }

  /** Says nothing, also about work that is still running. */
  clear() {
    this.#latest++;
    this.say();
  }

  /**
   * Shows `text` during the work, and its error afterwards. Resolves to whether it succeeded.
   * @param {string} text
   * @param {(isCurrent: () => boolean) => unknown} work It can ask whether later work has replaced it.
   * @param {(error: unknown) => Children} [remedies] By default a button to try again.
   * @returns {Promise<boolean>}
   */
  async during(text, work, remedies = () => [button("Try again", () => this.during(text, work))]) {
    const turn = ++this.#latest;
    const isCurrent = () => turn === this.#latest;
    this.say(text, "busy");
    try {
      await work(isCurrent);
      if (isCurrent() && this.node.classList.contains("busy")) this.say();
      return true;
    } catch (error) {
      if (!(error instanceof Error) || !isCurrent()) return false;
      if (error.name === "AbortError") this.say();
      else this.say(error.message, "error", remedies(error));
      return false;
    }
  }
}
