// Masks outside requests and their responses for a recording.
import { isUtf8 } from "node:buffer";
import type { Mask, Masking } from "../../core/mask.js";
import { distinctMessages } from "../../core/prompts.js";
import { buildTrace, type HttpCall, type Trace } from "../../core/trace.js";
import { jsonEqual } from "../../platform/json.js";
import { hasControlBytes, withoutHidden } from "../../redact/binary.js";
import { KnownValues } from "../../redact/known-values.js";
import { maskPatterns, maskTrace } from "../../redact/masks.js";
import { responseMasker } from "../../redact/response-masks.js";
import { findByShape } from "../../redact/scrubber.js";
import { credentialsIn, MIN_SECRET_LENGTH } from "../../redact/secrets.js";
import { mapText } from "../../redact/trace-content.js";
import { withMcpMasks } from "../mcp/paths.js";
import type { OutsideExchange } from "./exchange.js";
import type { RecordedRequest } from "./recorded-request.js";
import { type EditValue, editValues, withoutCookieValue, withoutSecrets } from "./response-text.js";
import { isSecretHeader, type SeenSecrets, withoutQuerySecrets } from "./secrets.js";

/** These describe one transfer, or would make a replay wait. */
const PASSING_HEADER =
  /^(?:connection|keep-alive|transfer-encoding|content-(?:encoding|length)|date|age|via|server(?:-timing)?|alt-svc|retry-after.*|cf-.*|nel|report-to|strict-transport-security|content-security-policy.*)$/;

/** `masking` is that of the trace which the requests belong to, so that its masked values are removed here too. */
export function recordRequests(
  exchanges: readonly OutsideExchange[],
  masking: Masking,
  masks: readonly Mask[],
  secrets: SeenSecrets,
): RecordedRequest[] {
  const http_calls = exchanges.map(({ request: { method, url, body }, error }) => {
    return { method, url, body, status: null, latency_ms: 0, error };
  });
  const own = maskTrace(buildTrace({ suite_name: "", case_name: "", http_calls }), withMcpMasks(masks), secrets.values);
  const known = (text: string): string => own.text(masking.text(text));
  const isInClear = inClearTest(masking);
  const maskResponse = responseMasker(masks, isInClear);
  const mask: EditValue = (value, key, around) => {
    const masked = maskResponse(known(value), key, around);
    const withoutShort = secrets.withoutShort(masked);
    return withoutShort === masked || isInClear(masked) ? masked : withoutShort;
  };
  // The scrubber leaves a short value in the trace, as in a manual's example, and replay must build the same prompts.
  const takeFromBody: EditValue = (value, name) =>
    value.length < MIN_SECRET_LENGTH && isInClear(name) && isInClear(value) ? value : secrets.take(value, name);
  const cleaning: BodyCleaning = {
    take: takeFromBody,
    withoutSplit: (text) => own.withoutSplit(masking.withoutSplit(text)),
    findInBytes: (bytes) => masking.findInBytes(bytes).concat(own.findInBytes(bytes)),
  };
  return exchanges.map((exchange, at): RecordedRequest => {
    const { url = "", body = null, error } = own.trace.http_calls?.[at] ?? {};
    const { request, marks, status, latencyMs, replayed } = exchange;
    const maskRequest = (text: string): string => secrets.withoutShort(masking.text(text));
    return {
      ...request,
      url: maskRequest(url),
      body: mapText(body, maskRequest, true),
      ...marks,
      latency_ms: latencyMs,
      status,
      ...(error !== undefined && { error: maskRequest(error) }),
      ...maskedResponse(replayed ?? responseOf(exchange, secrets, cleaning), mask),
    };
  });
}

/** A value that the trace holds in clear is stored anyway, and the agent needs it to build the same prompts again. */
function inClearTest({ trace }: Pick<Masking, "trace">): (value: string) => boolean {
  let stored: string | undefined;
  return (value) => {
    const messages = (): unknown => distinctMessages(trace.llm_calls.map((call) => call.input_messages));
    stored ??= JSON.stringify([trace.output, trace.tool_calls, messages()]);
    return stored.includes(JSON.stringify(value).slice(1, -1));
  };
}

type StoredResponse = Pick<
  RecordedRequest,
  "headers" | "redirected_to" | "text" | "base64" | "chunks" | "open" | "too_large" | "withheld"
>;

type BodyCleaning = Pick<Masking, "withoutSplit" | "findInBytes"> & { take: EditValue };

function responseOf(exchange: OutsideExchange, secrets: SeenSecrets, cleaning: BodyCleaning): StoredResponse {
  const { status, chunks, isWhole, error, isStream, redirectedTo, marks } = exchange;
  if (status === 0) return {};
  const headers = keptHeaders(exchange.headers, secrets.take);
  const head = { headers, redirected_to: redirectedTo && withoutQuerySecrets(redirectedTo, secrets.take) };
  if (!chunks) return { ...head, too_large: true };
  const bytes = Buffer.concat(chunks);
  const rest = { ...head, open: isWhole || error !== undefined ? undefined : (true as const) };
  const lengths = isStream ? chunks.map((chunk) => chunk.length) : undefined;
  const clean = (body: string): string =>
    withoutSecrets(cleaning.withoutSplit(body), marks.shared === true, cleaning.take);
  if (!isUtf8(bytes) || (!isText(headers) && hasControlBytes(bytes))) {
    const kept =
      isText(headers) && !hasControlBytes(bytes)
        ? Buffer.from(clean(bytes.toString("latin1")), "latin1")
        : withoutHidden(bytes, cleaning.findInBytes);
    if (!kept) return { ...head, too_large: true, withheld: true };
    return { ...rest, base64: kept.toString("base64"), chunks: kept.length === bytes.length ? lengths : undefined };
  }
  const text = clean(bytes.toString());
  return { ...rest, text, chunks: Buffer.byteLength(text) === bytes.length ? lengths : undefined };
}

function keptHeaders(headers: Headers, take: EditValue): [string, string][] {
  return [...headers].flatMap(([name, value]): [string, string][] => {
    if (PASSING_HEADER.test(name)) return [];
    if (name === "set-cookie") return [[name, withoutCookieValue(value, take)]];
    return [[name, isSecretHeader(name, value) ? take(value, name) : withoutQuerySecrets(value, take)]];
  });
}

/** Text in another encoding than UTF-8 still spells ASCII values alike. */
function isText(headers: StoredResponse["headers"] = []): boolean {
  return headers.some(([name, value]) => name === "content-type" && /^(?!multipart).*(?:text|json|\bxml)/i.test(value));
}

function maskedResponse(response: StoredResponse, mask: EditValue): StoredResponse {
  const { headers, redirected_to, text, base64, chunks, open, too_large, withheld } = response;
  const masked = {
    headers: headers?.map(([name, value]): [string, string] => [
      name,
      name === "content-type" ? value : mask(value, ""),
    ]),
    redirected_to: redirected_to && mask(redirected_to, ""),
    text: text && editValues(text, mask),
    base64:
      base64 && isText(headers) && !hasControlBytes(Buffer.from(base64, "base64"))
        ? btoa(editValues(atob(base64), mask).replace(/[^\0-\xff]/g, "?"))
        : base64,
  };
  const isUntouched = masked.text === text && masked.base64 === base64;
  return { ...masked, chunks: isUntouched ? chunks : undefined, open, too_large, withheld };
}

/** Notes the credentials in a response at once, so that the scrubber finds them wherever the agent puts them. It returns its text. */
export function noteSecrets({ headers, chunks = [], marks }: OutsideExchange, take: EditValue): string {
  const kept = keptHeaders(headers, take);
  const bytes = Buffer.concat(chunks);
  if (!isUtf8(bytes) && !isText(kept)) return "";
  const text = bytes.toString();
  withoutSecrets(text, marks.shared === true, take);
  // A file in the response may name a password, which the tool then passes on bare.
  for (const { start, end, isLocal } of findByShape(text)) if (!isLocal) take(text.slice(start, end), "password");
  return text;
}

/** Applies masks that were added since to saved requests. `trace` is theirs and is masked; a suite's have none. */
export function maskSavedRequests(
  saved: readonly RecordedRequest[],
  masks: readonly Mask[],
  trace?: Trace,
): RecordedRequest[] {
  const asTrace = buildTrace({ suite_name: "", case_name: "", http_calls: saved as HttpCall[] });
  const { http_calls: masked = [] } = maskTrace(asTrace, withMcpMasks(masks), []).trace;
  const mask = responseMasker(masks, trace ? inClearTest({ trace }) : () => false);
  return saved.map((one, at) => {
    const { url, body } = masked[at] ?? one;
    const now = { ...one, url, body, ...maskedResponse(one, mask) };
    const isSame = (["url", "body", "headers", "redirected_to", "text", "base64"] as const).every((key) =>
      jsonEqual(now[key] ?? null, one[key] ?? null),
    );
    if (isSame) return one;
    return { ...now, volatile: one.volatile?.filter((entry) => isUnmasked(entry, masks)) };
  });
}

function isUnmasked(entry: object, masks: readonly Mask[]): boolean {
  return Object.values(entry).every((part) => typeof part !== "string" || maskPatterns(part, masks) === part);
}

/** Says whether a mask that was added since, or a credential that is known now, would remove something from saved requests. */
export function holdsMaskedRequest(saved: readonly RecordedRequest[], trace: Trace, masks: readonly Mask[]): boolean {
  if (masks.length > 0 && maskSavedRequests(saved, masks, trace).some((one, at) => one !== saved[at])) return true;
  if (saved.length === 0) return false;
  const known = new KnownValues();
  for (const value of credentialsIn(process.env)) known.add(value);
  return saved.some(
    ({ text, base64 = "" }) =>
      known.find(text ?? Buffer.from(base64, "base64").toString("latin1"), () => {}).length > 0,
  );
}
