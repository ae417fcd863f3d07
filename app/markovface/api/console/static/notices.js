// What GET /info has to say, above every page.
import { call } from "./api.js";
import { html } from "./dom.js";

/** Text between backticks is a command or a name. */
const withCode = (text) => text.split("`").map((part, index) => (index % 2 ? html("code", {}, part) : part));

export async function showNotices(place) {
  const { notices } = await call("GET", "info").catch(() => ({ notices: [] })); // a page reports its own faults
  place.replaceChildren(...notices.map(({ detail }) => html("p", { class: "notice caution" }, ...withCode(detail))));
}
