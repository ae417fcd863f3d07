/** @import { Collection, Key } from "api" */
/** @import { Page } from "../core/session.js" */
import { call, isDueTo } from "../core/api.js";
import { div, heading, show, soft } from "../core/dom.js";
import { session } from "../core/session.js";
import { Status } from "../parts/status.js";
import { collectionsCard } from "./collections.js";
import { keysCard } from "./keys.js";

/**
 * Every item of a list.
 * @template T
 * @param {string} route
 * @param {boolean} optional
 * @returns {Promise<T[]>}
 */
async function whole(route, optional, cursor = "") {
  /** @type {{items: T[], next_cursor: string | null}} */
  const { items, next_cursor: next } = await call("GET", route, { query: { limit: 1000, cursor }, optional });
  return next ? [...items, ...(await whole(route, optional, next))] : items;
}

/** @returns {Page} */
export function settingsPage() {
  const [status, body] = [new Status(), div("stack")];

  function changed() {
    session.touch();
    load();
  }

  function load() {
    status.during(body.childElementCount ? "" : "Loading…", async (isCurrent) => {
      /** @type {Collection[]} */
      const collections = await whole("collections", false);
      /** @type {Key[] | null} */
      const keys = await whole("keys", true).catch((error) =>
        isDueTo(error, "forbidden") ? null : Promise.reject(error),
      );
      if (!isCurrent()) return;
      const others = keys
        ? keysCard(keys, collections, changed)
        : soft("Keys and other collections need a key that is not limited to this one.");
      show(body, collectionsCard(collections, Boolean(keys), changed), others);
    });
  }

  return {
    node: div("stack", heading("Settings", "Collections, and the keys that reach them."), status.node, body),
    enter: load,
    forget() {
      status.clear();
      show(body);
    },
  };
}
