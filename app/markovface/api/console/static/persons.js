import { call } from "./api.js";
import { button, count, heading, html, show, table } from "./dom.js";
import { Status } from "./widgets.js";

export function personsPage(signal) {
  const [status, list] = [new Status(), html("div", { class: "stack" })];
  let timer;
  const search = html("input", { type: "search", maxlength: 200, oninput() {
    clearTimeout(timer);
    timer = setTimeout(() => load([], ""), 200);
  } });

  const row = ({ id, name, external_id, samples, created_at }) =>
    [html("a", { href: `#person/${id}` }, external_id ? `${name} (${external_id})` : name), `${samples}`, new Date(created_at).toLocaleDateString()];

  const load = (before, cursor) => status.during("Loading…", async (current) => {
    const page = await call("GET", "persons", { query: { limit: 50, cursor, search: search.value }, signal });
    if (!current()) return;
    const persons = [...before, ...page.items];
    const nobody = search.value ? "No name holds this text." : ["Nobody is enrolled yet. ", html("a", { href: "#enroll" }, "Enroll somebody")];
    show(list, !persons.length ? html("p", { class: "card empty" }, nobody) : [
      html("div", { class: "card" }, table(["Name", "Photos", "Enrolled"], persons.map(row))),
      html("div", { class: "row spread" }, html("span", { class: "soft" }, `${persons.length} of ${count(page.total, "person")}`),
        page.next_cursor && button("Show more", () => load(persons, page.next_cursor))),
    ]);
  });

  load([], "");
  return [html("div", { class: "row spread" }, heading("Persons", "Everybody who is enrolled."), html("label", {}, "Search", search)), status.node, list];
}
