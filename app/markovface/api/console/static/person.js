import { call, request } from "./api.js";
import { button, count, heading, html, show } from "./dom.js";
import { HINT, LandmarkEditor } from "./editor.js";
import { addressOf, ask, Status } from "./widgets.js";
import { qualityText } from "./wording.js";

const SOURCES = { automatic: "Automatic landmarks", completed: "Partly labelled", labelled: "Labelled" };

function boxAround(points) {
  const [xs, ys] = [0, 1].map((axis) => points.map((point) => point[axis]));
  const [x, y] = [Math.min(...xs), Math.min(...ys)];
  return { x, y, width: Math.max(...xs) - x, height: Math.max(...ys) - y };
}

export function personPage(signal, id) {
  const path = `persons/${encodeURIComponent(id)}`;
  const [status, top, tiles] = [new Status(), html("div", { class: "row spread" }), html("div", { class: "tiles", style: { "--tile": "11rem" } })];
  const change = (text, work) => status.during(text, () => work().then(load));

  async function rename(person) {
    const name = html("input", { value: person.name, required: true, maxlength: 200 });
    if (await ask("Rename", html("label", {}, "Name", name), "Save")) change("Renaming…", () => call("PATCH", path, { json: { name: name.value } }));
  }

  async function erase(person) {
    const text = html("p", {}, "Their photos, features and shape model are erased. This cannot be undone.");
    if (!(await ask(`Erase ${person.name}?`, text, "Erase", { kind: "danger" }))) return;
    status.during("Erasing…", () => request("DELETE", path).then(() => (location.hash = "persons")));
  }

  async function correct(route, file, image) {
    const { landmarks, labelled } = await call("GET", route);
    const size = { width: image.naturalWidth, height: image.naturalHeight };
    const editor = new LandmarkEditor(file, image.src, size, { landmarks, box: boxAround(landmarks) }, labelled.flatMap((flag, i) => (flag ? [i] : [])));
    if ((await ask("Landmarks", [editor.node, html("p", { class: "soft" }, HINT)], "Save", { wide: true })) && editor.labels) await call("PATCH", route, { json: { points: editor.labels } });
  }

  async function tile(sample) {
    const route = `${path}/samples/${sample.id}`;
    const file = await (await request("GET", `${route}/image`, { signal })).blob();
    const image = html("img", { class: "sample", src: addressOf(file, signal), alt: `The stored face from ${sample.filename}` });
    const remove = async () => (await ask("Erase this photo?", html("p", {}, sample.filename), "Erase", { kind: "danger" }))
      && change("Erasing…", () => request("DELETE", route));
    return html("section", { class: "card", "aria-label": sample.filename }, image,
      html("p", { class: "soft" }, sample.filename, html("br"), SOURCES[sample.landmark_source], html("br"), qualityText(sample.quality)),
      html("div", { class: "row" }, button("Landmarks", () => change("Correcting…", () => correct(route, file, image))), button("Erase photo", remove, "danger")));
  }

  async function load() {
    const person = await call("GET", path, { signal });
    show(top, heading(person.name, person.samples.length ? count(person.samples.length, "photo") : "Without photos this person is never matched."),
      html("div", { class: "row" },
        button("Add photos", () => (location.hash = `enroll/${person.id}`)),
        button("Rename", () => rename(person)),
        button("Erase person", () => erase(person), "danger")));
    show(tiles);
    for (const sample of person.samples) tiles.append(await tile(sample));
  }

  status.during("Loading…", load);
  return [html("a", { href: "#persons" }, "← All persons"), top, status.node, tiles];
}
