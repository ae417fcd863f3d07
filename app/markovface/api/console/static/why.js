// The Markov chain behind one face's ranking.
import { call } from "./api.js";
import { bar, html, show, svg, table } from "./dom.js";
import { contours, photo } from "./drawing.js";
import { Status } from "./widgets.js";

const STATES = 5;

function chainView({ chain, candidates, box }, image, address) {
  const names = chain.states.map((id, i) => `${i + 1}. ${candidates.find((c) => c.person_id === id).name}`);
  const part = (title, text, content) => html("div", { class: "stack" }, html("div", {}, html("h3", {}, title), html("p", { class: "soft" }, text)), content);
  const alignments = chain.alignments.map((points, i) => html("div", {},
    photo(address, image, { around: box, label: `Aligned as ${names[i]}` }, svg("path", { d: contours(points), class: "known" })),
    html("p", { class: "soft" }, names[i], html("br"), `Distance ${chain.distances[i][i].toFixed(3)}`)));
  const shaded = (value) => html("td", { class: "shaded", style: { "--value": value } }, value.toFixed(2));
  const share = (value) => bar(value, value.toFixed(3));
  return [
    part("Each candidate's alignment", "Every person's own shape model fits the face, which is then recognised again.",
      html("div", { class: "tiles small" }, alignments)),
    html("div", { class: "columns even" },
      part("Transition matrix", "Aligned as the row's person, how likely the face is each column's.",
        table(["", ...names.map((_, i) => `${i + 1}`)], chain.transition.map((row, i) => [names[i], ...row.map(shaded)]))),
      part("π0 against π", "Before the chain runs, and where it settles.",
        table(["", "π0", "π"], names.map((name, i) => [name, share(chain.initial[i]), share(chain.limit[i])])))),
  ];
}

export function whyView(file, address, index, signal) {
  const [status, body] = [new Status(), html("div", { class: "stack" })];
  const mode = html("select", { onchange: () => load() }, html("option", {}, "mixture"), html("option", {}, "paper"));
  const load = () => status.during("Running the chain…", async (current) => {
    const query = { explain: true, mode: mode.value, shortlist: STATES, top_k: STATES };
    const { image, faces } = await call("POST", "recognize", { query, parts: [["image", file]], signal });
    if (!faces[index]?.chain) throw new Error("No chain ran for this face.");
    if (current()) show(body, chainView(faces[index], image, address));
  });
  load();
  return html("section", { class: "card", tabindex: -1, "aria-label": "Why" },
    html("div", { class: "row spread" }, html("h2", {}, "Why"), html("label", {}, "Mode", mode)), status.node, body);
}
