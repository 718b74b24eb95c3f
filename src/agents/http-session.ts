import { basicAuthorization, collectCredentials, formsOfHeader } from "../capture/credentials.js";
import { unhookedFetch } from "../capture/fetch-hook.js";
import { SIGN_IN_TITLE } from "../capture/requests/outage.js";
import type { AgentSession, PastTurn, TrialContext } from "../core/agent.js";
import { describeNetworkFault, HarnessError } from "../platform/errors.js";
import { asText, type Json, toJsonValue, tryParseJson } from "../platform/json.js";
import { rounded } from "../platform/long-numbers.js";
import { truncateUnscrubbed } from "../platform/text.js";
import { splitPath } from "../redact/field-paths.js";
import { MIN_SECRET_LENGTH } from "../redact/secrets.js";
import { decodeReply } from "./replies/body.js";
import { describeFailure, HttpError, textOf } from "./replies/read.js";

export interface HttpOptions<Input = never, Body = never> {
  /** Their values are treated as secrets. One that is `undefined` is not sent. */
  headers?: Readonly<Record<string, string | undefined>>;
  /** Makes the request's body. A string goes as it is, and anything else as JSON. Default: `{ input }`. */
  body?(input: Input, context: { trial: number; history: readonly PastTurn[] }): unknown;
  /** Picks the output from the response's body: a dotted path such as `choices.0.text`, or a function. */
  output?: string | ((body: Body) => unknown);
  /** Picks, in the same way, the service's own report of its calls: `{ tool_calls, llm_calls }`. */
  trace?: string | ((body: Body) => unknown);
}

/** These statuses mean that the request never reached the agent, so they are not its failures. */
const ADVICE: Record<number, string> = {
  401: "Check the headers",
  403: "Check the headers",
  404: "Check the URL",
  405: "Check that the URL takes a POST",
  429: "Lower --concurrency",
  502: "Check that the service is up",
  503: "Check that the service is up",
  504: "Check that the service is up",
};

/** A redirect would carry the headers to wherever it leads. */
const POST = { method: "POST", redirect: "manual" } as const;

export function openHttp(url: URL, options: HttpOptions, { recorder, signal, trial }: TrialContext): AgentSession {
  const headers = headersOf(url, options.headers ?? {}, recorder.secrets);
  // The query may hold a key, so messages leave it out.
  const shown = `${url.origin}${url.pathname}`;
  const post = async (body: unknown): Promise<{ response: Response; text: string }> => {
    const isJson = typeof body !== "string";
    const type = headers.get("content-type") ?? (isJson ? "application/json" : "text/plain; charset=utf-8");
    const init = { headers: { ...Object.fromEntries(headers), "content-type": type }, body: asText(toJsonValue(body)) };
    try {
      const response = await unhookedFetch(`${shown}${url.search}`, { ...POST, ...init, signal });
      return { response, text: await textOf(response, shown, signal) };
    } catch (error) {
      signal.throwIfAborted();
      if (error instanceof HttpError) throw error;
      throw new HarnessError(`cannot reach ${shown}: ${describeNetworkFault(error)}. Check that the service is up.`);
    }
  };
  return {
    async send(input, history) {
      const plain = { input, ...(history.length > 0 && { history }) };
      const { response, text } = await post(
        options.body ? await options.body(input as never, { trial, history }) : plain,
      );
      const { ok, status } = response;
      if (status >= 300 && status < 400) {
        const target = response.headers.get("location")?.split("?")[0] ?? "another URL";
        throw new HarnessError(`${shown} redirects to ${target}. Give http() the final URL.`, { stopsRun: true });
      }
      const failure = describeFailure(shown, status, text);
      if (ADVICE[status]) throw new HarnessError(`${failure}. ${ADVICE[status]}.`, { stopsRun: status === 401 });
      if (!ok) throw new HttpError(failure);
      const { output, trace } = options;
      const wantsJson = (output ?? trace) !== undefined || /\bjson\b/i.test(response.headers.get("content-type") ?? "");
      const parsed = wantsJson ? tryParseJson(text) : undefined;
      const body = parsed === undefined ? text : parsed;
      if (parsed === undefined && SIGN_IN_TITLE.test(text))
        throw new HarnessError(`${shown} answered with a sign-in page. Check the headers.`);
      const part = (picker: NonNullable<typeof output>): unknown =>
        typeof picker === "string" ? pick(body, picker) : picker(rounded(body) as never);
      if (trace) recorder.recordCalls((await part(trace)) as never);
      if (output !== undefined) return part(output);
      return parsed === undefined ? decodeReply(text, response.headers) : parsed;
    },
  };
}

function headersOf(url: URL, given: NonNullable<HttpOptions["headers"]>, secrets: Set<string>): Headers {
  const headers = new Headers(basicAuthorization(url));
  for (const [name, value] of Object.entries(given)) {
    if (value === undefined) continue;
    try {
      headers.set(name, value);
    } catch {
      throw new HarnessError(`http: the header '${name}' holds a character that HTTP doesn't allow. Correct it.`);
    }
    // These are no secrets, and `application/json` would otherwise be scrubbed from every output.
    if (/^(?:content-type|accept.*|user-agent)$/i.test(name)) continue;
    for (const form of formsOfHeader(name, String(value))) if (form.length >= MIN_SECRET_LENGTH) secrets.add(form);
  }
  collectCredentials(url, headers, secrets);
  return headers;
}

function pick(body: Json, path: string): Json {
  const step = (value: Json | undefined, key: string): Json | undefined =>
    typeof value === "object" && value !== null && Object.hasOwn(value, key)
      ? (value as Record<string, Json>)[key]
      : undefined;
  const found = splitPath(path).reduce(step, body);
  if (found === undefined)
    throw new HttpError(`the response has no '${path}': ${truncateUnscrubbed(asText(body), 300)}`);
  return found;
}
