// Shows the page that the address names. A page's signal ends its requests and its webcam when it is left.
import { show } from "./dom.js";
import { enrollPage } from "./enroll.js";
import { showNotices } from "./notices.js";
import { personPage } from "./person.js";
import { personsPage } from "./persons.js";
import { recognisePage } from "./recognise.js";
import { videoPage } from "./video.js";

const PAGES = new Map(Object.entries({ recognise: recognisePage, enroll: enrollPage, video: videoPage, persons: personsPage, person: personPage }));
const main = document.querySelector("main");
let visit = new AbortController();

function route() {
  const [wanted, id] = location.hash.slice(1).split("/");
  const name = PAGES.has(wanted) ? wanted : "recognise";
  visit.abort();
  visit = new AbortController();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  show(main, PAGES.get(name)(visit.signal, id));
  for (const link of document.querySelectorAll("nav a")) link.ariaCurrent = link.hash.startsWith(`#${name}`) ? "page" : null;
}

addEventListener("hashchange", () => {
  route();
  main.focus({ preventScroll: true });
});
// A file that misses a drop zone must not replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
route();
showNotices(document.getElementById("notices"));
