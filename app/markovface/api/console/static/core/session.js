// The key and the collection, which last as long as the tab. Listeners get "change" when either is set.

class Session extends EventTarget {
  get key() {
    return sessionStorage.getItem("key");
  }

  /** Null is the key's own, or else the default. */
  get collection() {
    return sessionStorage.getItem("collection");
  }

  /** @type {(key: string | null, collection: string | null) => void} */
  use(key, collection) {
    for (const [name, text] of Object.entries({ key, collection })) {
      if (text === null) sessionStorage.removeItem(name);
      else sessionStorage.setItem(name, text);
    }
    this.dispatchEvent(new Event("change"));
  }

  /** Says that something has changed which the frame around the pages shows, such as the list of collections. */
  touch() {
    this.dispatchEvent(new Event("touch"));
  }
}

export const session = new Session();

/**
 * @typedef {object} Page
 * @property {HTMLElement} node
 * @property {(id: string) => void} [enter] With what follows the page's name in the address.
 * @property {() => void} [leave]
 * @property {() => void} [forget] Drops what was fetched with another key or from another collection.
 * @property {() => boolean} [hasWork] Whether closing the tab would lose something.
 */
