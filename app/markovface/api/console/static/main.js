// Shows the page that the address names. An address holds ids and never a name, which would stay in the history.
/** @import { Page } from "./core/session.js" */
import { focus } from "./core/dom.js";
import { session } from "./core/session.js";
import { Frame } from "./frame.js";
import { archivePage } from "./pages/archive.js";
import { enrollPage } from "./pages/enroll.js";
import { groupPage } from "./pages/group.js";
import { personPage } from "./pages/person.js";
import { personsPage } from "./pages/persons.js";
import { recognisePage } from "./pages/recognise.js";
import { searchPage } from "./pages/search.js";
import { settingsPage } from "./pages/settings.js";
import { videoPage } from "./pages/video.js";

/** @type {Map<string, Page>} Each lasts as long as the tab, so leaving one loses nothing. */
const pages = new Map([
  ["recognise", recognisePage()],
  ["enroll", enrollPage()],
  ["video", videoPage()],
  ["persons", personsPage()],
  ["person", personPage()],
  ["archive", archivePage()],
  ["group", groupPage()],
  ["search", searchPage()],
  ["settings", settingsPage()],
]);
/** @type {Record<string, string>} The section of each page that is none itself. */
const SECTIONS = { person: "persons", group: "archive" };
const frame = new Frame();
/** @type {Map<string, {top: number, focused: Element | null}>} */
const places = new Map();
let shown = "";

function route() {
  const [wanted, id = ""] = location.hash.slice(1).split("/");
  const name = pages.has(wanted) ? wanted : "recognise";
  for (const dialog of document.querySelectorAll("dialog")) if (!dialog.dataset.holdsWork) dialog.close();
  if (!(shown in SECTIONS)) places.set(shown, { top: scrollY, focused: document.activeElement });
  pages.get(shown)?.leave?.();
  const isFirst = !shown;
  shown = name;
  const [page, place] = [pages.get(name), places.get(name)];
  frame.show(SECTIONS[name] ?? name, page?.node);
  page?.enter?.(id);
  scrollTo(0, place?.top ?? 0);
  if (!isFirst) focus(place?.focused && frame.main.contains(place.focused) ? place.focused : frame.main);
}

session.addEventListener("change", () => {
  for (const page of pages.values()) page.forget?.();
  pages.get(shown)?.enter?.(location.hash.split("/")[1] ?? "");
});
history.scrollRestoration = "manual";
addEventListener("hashchange", route);
addEventListener(
  "beforeunload",
  (event) => [...pages.values()].some((page) => page.hasWork?.()) && event.preventDefault(),
);
// A file that misses a drop zone must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
route();
