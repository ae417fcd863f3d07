// The public API. A key is asked for when the service wants one, or a stronger one.
/** @import { Problem } from "api" */
import { formDialog } from "../parts/dialog.js";
import { field, html } from "./dom.js";
import { session } from "./session.js";
import { problemText } from "./wording.js";

/**
 * @typedef {object} Options
 * @property {Record<string, string | number | boolean | null | undefined>} [query] Empty values are left out.
 * @property {[string, string | Blob][]} [parts] Of a multipart body.
 * @property {object} [json]
 * @property {AbortSignal} [signal]
 * @property {string} [accept]
 * @property {boolean} [optional] If the key may not do this, fail without asking for another.
 */

/** The service's refusal, or its silence. The message is for a person to read. */
export class ApiError extends Error {
  /** @param {Pick<Problem, "code" | "detail" | "errors">} problem */
  constructor(problem) {
    super(problemText(problem));
    this.code = problem.code;
    this.reasons = problem.errors ?? [];
  }
}

/** @type {(error: unknown, code: string) => boolean} */
export const isDueTo = (error, code) =>
  error instanceof ApiError && [error, ...error.reasons].some((one) => one.code === code);

/** @type {Promise<boolean> | null} */
let asking = null;

/**
 * The chosen collection stays, unless the key is limited to another. Its name is noted, since the next key may have
 * another as its own.
 * @param {string} key
 * @returns {Promise<void>}
 */
async function adopt(key, collection = session.collection) {
  const query = new URLSearchParams(collection ? { collection } : {});
  const reply = await fetch(`info?${query}`, { headers: { "x-api-key": key }, cache: "no-store" }).catch(rethrow);
  if (reply.status === 401) throw new Error("That key was not accepted.");
  if (collection && [403, 404].includes(reply.status)) return adopt(key, null);
  const body = await reply.json().catch(rethrow);
  if (!reply.ok) throw new ApiError(body);
  session.use(key, body.collection);
}

/** Resolves to whether one was given. Requests that fail together share one dialog. @param {string} reason */
function askForKey(reason) {
  const input = html("input", { type: "password", required: true, autocomplete: "off", pattern: "[ -~]+" });
  asking ??= formDialog("API key", [html("p", {}, reason), field("Key", input)], "Continue", () => {
    return adopt(input.value.trim());
  }).finally(() => {
    asking = null;
  });
  return asking;
}

/** @param {unknown} error */
function rethrow(error) {
  const wasCancelled = error instanceof DOMException && error.name === "AbortError";
  return Promise.reject(wasCancelled ? error : new ApiError({ code: "unreachable", detail: "", errors: null }));
}

/** @type {(method: string, path: string, options?: Options) => Promise<Response>} */
export async function request(method, path, options = {}) {
  const { parts, json, signal, accept, optional } = options;
  const isScoped = !/^(collections|keys)/.test(path);
  const firstCollection = session.collection;
  const form = new FormData();
  for (const [name, value] of parts ?? []) form.append(name, value);
  for (;;) {
    const { key } = session;
    // Only a read follows a new key into its collection. Anything else was meant for the one that was shown.
    const isRead = method === "GET" || ["detect", "preview"].includes(path);
    const collection = isRead ? session.collection : firstCollection;
    const query = Object.entries({ collection: isScoped ? collection : null, ...options.query });
    const values = query.flatMap(([name, value]) => ((value ?? "") === "" ? [] : [[name, `${value}`]]));
    const headers = {
      ...(key && { "x-api-key": key }),
      ...(accept && { accept }),
      ...(json && { "content-type": "application/json" }),
    };
    const body = parts ? form : JSON.stringify(json);
    const address = `${path}?${new URLSearchParams(values)}`;
    const reply = await fetch(address, { method, headers, body, signal, cache: "no-store" }).catch(rethrow);
    if (reply.ok) return reply;
    const error = new ApiError(await reply.json().catch(() => ({ code: "unreachable", detail: "" })));
    const needsKey = reply.status === 401 || (reply.status === 403 && key && !optional);
    const reason = reply.status === 401 && key ? "The key is no longer accepted." : error.message;
    if (!needsKey || (key === session.key && !(await askForKey(reason)))) throw error;
  }
}

/** The reply's JSON. Its type is that of the variable which takes it. @type {<T>(...given: Parameters<typeof request>) => Promise<T>} */
export const call = async (...given) => (await request(...given)).json().catch(rethrow);

/** @type {(...given: Parameters<typeof request>) => Promise<Blob>} */
export const download = async (...given) => (await request(...given)).blob().catch(rethrow);

/** A path whose values are escaped, as in path`persons/${id}`. @type {(texts: TemplateStringsArray, ...values: string[]) => string} */
export const path = (texts, ...values) => String.raw(texts, ...values.map(encodeURIComponent));

/** @type {(points: unknown, stem: string) => File} */
export const pointsFile = (points, stem) => new File([JSON.stringify({ points })], `${stem}.json`);

/**
 * @typedef {object} VideoEvent
 * @property {"progress" | "track" | "done" | "error"} type
 * @property {number} [time]
 * @property {number | null} [duration]
 * @property {number | null} [min_face]
 * @property {number} [skipped_frames]
 * @property {string} [still]
 * @property {[number, number]} [size]
 * @property {import("api").Track} [track]
 * @property {Problem} [error]
 */

/**
 * The events of a video's index as they arrive. It throws unless it has reached the video's end.
 * @param {File} file
 * @param {Options} options
 * @returns {AsyncGenerator<VideoEvent>}
 */
export async function* indexVideo(file, options) {
  const reply = await request("POST", "videos/index", {
    ...options,
    parts: [["video", file]],
    accept: "application/x-ndjson",
  });
  const reader = reply.body?.pipeThrough(new TextDecoderStream()).getReader();
  for (let rest = ""; ; ) {
    const chunk = await reader?.read().catch(rethrow);
    if (!chunk?.value) return await rethrow(null);
    const lines = (rest + chunk.value).split("\n");
    rest = lines.pop() ?? "";
    for (const line of lines) {
      /** @type {VideoEvent} */
      const event = JSON.parse(line);
      if (event.error) throw new ApiError(event.error);
      yield event;
      if (event.type === "done") return;
    }
  }
}
