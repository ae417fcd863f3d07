/** @import { Page } from "../core/session.js" */
/** @import { Status } from "./status.js" */
import { div, show } from "../core/dom.js";

/**
 * The page of one person or group. It is emptied before `load` fills its body with another.
 * @param {{back: HTMLElement, status: Status, body: HTMLElement, load: (id: string) => unknown}} parts
 * @returns {Page}
 */
export function detailPage({ back, status, body, load }) {
  function forget() {
    status.clear();
    show(body);
  }
  return {
    node: div("stack", div("row", back), status.node, body),
    enter(id) {
      forget();
      load(id);
    },
    forget,
  };
}
