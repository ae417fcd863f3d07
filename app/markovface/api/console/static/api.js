// The public API. The key is asked for when the service wants one, and kept only as long as the tab.
import { html } from "./dom.js";
import { ask } from "./widgets.js";

const forget = document.getElementById("forget-key");
forget.hidden = !sessionStorage.getItem("key");
forget.addEventListener("click", () => {
  sessionStorage.removeItem("key");
  location.reload();
});

let asking = null;

async function askForKey(wasRefused) {
  const input = html("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
  const text = wasRefused ? "That key was not accepted." : "This service needs an API key.";
  if (!(await ask("API key", [html("p", {}, text), html("label", {}, "Key", input)], "Continue"))) return false;
  sessionStorage.setItem("key", input.value.trim());
  forget.hidden = false;
  return true;
}

/** `parts` is a list of name and value pairs for a multipart body. Throws the problem's detail. */
export async function request(method, path, { query = {}, parts, json, signal, accept } = {}) {
  const key = sessionStorage.getItem("key");
  const headers = { ...(key && { "x-api-key": key }), ...(accept && { accept }), ...(json && { "content-type": "application/json" }) };
  const body = parts ? new FormData() : json && JSON.stringify(json);
  for (const part of parts ?? []) body.append(...part);
  const reply = await fetch(`${path}?${new URLSearchParams(query)}`, { method, headers, body, signal, cache: "no-store" })
    .catch((error) => {
      throw error.name === "AbortError" ? error : new Error("The service cannot be reached. Is it still running?");
    });
  if (reply.ok) return reply;
  if (reply.status === 401) {
    asking ??= askForKey(Boolean(key)).finally(() => (asking = null));
    if (await asking) return request(...arguments);
  }
  const problem = await reply.json().catch(() => ({ detail: `The service answered with status ${reply.status}.` }));
  throw Object.assign(new Error(problem.detail), { problem });
}

export const call = async (...given) => (await request(...given)).json();

export const pointsFile = (points, stem) => new File([JSON.stringify({ points })], `${stem}.json`);

/** The objects of a JSON Lines reply, as they arrive. */
export async function* lines(reply) {
  const reader = reply.body.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = "", chunk; !(chunk = await reader.read()).done; ) {
    const parts = (rest + chunk.value).split("\n");
    rest = parts.pop();
    yield* parts.map((line) => JSON.parse(line));
  }
}
