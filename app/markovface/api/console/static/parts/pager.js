/** @import { Child } from "../core/dom.js" */
import { button, div, show, soft } from "../core/dom.js";
import { count } from "../core/wording.js";
import { Status } from "./status.js";

const PAGE = 60; // items
const LARGEST_PAGE = 1000;
const PENDING_PAUSE = 1500; // milliseconds

/**
 * A list that grows on request, and follows the service's background work while it is on screen.
 * @template {{id: string}} T
 */
export class Pager {
  status = new Status();
  #footer = div("row spread");
  #timer = 0;
  /** @type {T[]} */
  #items = [];
  /** @type {Map<string, HTMLElement>} By the item's JSON, so that one that has not changed keeps its picture. */
  #tiles = new Map();
  #list;
  #options;

  /**
   * @param {object} options
   * @param {string} options.noun
   * @param {string} options.kind The list's CSS class.
   * @param {(query: {limit: number, cursor: string}) => Promise<{items: T[], total: number, next_cursor: string | null, pending?: number}>} options.fetch
   * @param {(item: T) => HTMLElement} options.tile
   * @param {() => Child} options.empty
   * @param {(items: T[]) => void} [options.ondraw]
   */
  constructor(options) {
    this.#options = options;
    this.#list = div(options.kind);
    this.node = div("stack", this.status.node, this.#list, this.#footer);
  }

  clear() {
    clearTimeout(this.#timer);
    this.status.clear();
    [this.#items, this.#tiles] = [[], new Map()];
    show(this.#list);
    show(this.#footer);
  }

  restart() {
    this.clear();
    return this.refresh();
  }

  /** Reads as many items again as are shown, which stay until then. */
  refresh() {
    return this.#load([], "", Math.max(this.#items.length, PAGE));
  }

  /** @type {(before: T[], from: string, wanted: number) => Promise<boolean>} */
  #load(before, from, wanted) {
    clearTimeout(this.#timer);
    return this.status.during(this.#footer.childElementCount ? "" : "Loading…", async (isCurrent) => {
      const items = new Map(before.map((item) => [item.id, item]));
      let page = { total: 0, pending: 0, next_cursor: /** @type {string | null} */ (from) };
      while (page.next_cursor !== null && items.size < wanted) {
        const reply = await this.#options.fetch({
          cursor: page.next_cursor,
          limit: Math.min(wanted - items.size, LARGEST_PAGE),
        });
        for (const item of reply.items) items.set(item.id, item);
        page = { pending: 0, ...reply };
      }
      if (!isCurrent()) return;
      this.#items = [...items.values()];
      this.#draw(page);
      this.#options.ondraw?.(this.#items);
      if (page.pending) this.#timer = setTimeout(() => this.node.isConnected && this.refresh(), PENDING_PAUSE);
    });
  }

  /** @param {{total: number, pending: number, next_cursor: string | null}} page */
  #draw({ total, pending, next_cursor: cursor }) {
    const { noun, tile, empty } = this.#options;
    const items = this.#items;
    this.#tiles = new Map(
      items.map((item) => {
        const key = JSON.stringify(item);
        const node = this.#tiles.get(key) ?? tile(item);
        node.dataset.id = item.id;
        return [key, node];
      }),
    );
    show(this.#list, [...this.#tiles.values()]);
    const working = pending > 0 && ` Still looking at ${count(pending, "face")}…`;
    show(
      this.#footer,
      items.length || pending ? soft(`${items.length.toLocaleString()} of ${count(total, noun)}.`, working) : empty(),
      cursor && button("Show more", () => this.#load(items, cursor, items.length + PAGE)),
    );
  }
}
