// Tells telemetry, logins and reads from other requests.
import type { WireRequest } from "../../core/transport.js";
import { asText, isObject, type Json } from "../../platform/json.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import { formatAt, isUnreadModelCall } from "../providers/table.js";
import type { DescribedRequest } from "./recorded-request.js";

/** Each is the address at which one vendor takes traces, errors or usage events, and nothing else. */
const TELEMETRY = [
  /\/v1\/traces\/ingest$/,
  /\/api\/public\/(?:ingestion|otel\/v1\/\w+)$/,
  /\/runs\/multipart$/,
  /^[\w.-]*smith\.langchain\.com\/(?:api\/v1\/)?(?:info|runs(?:\/batch|\/[\da-f-]{36})?)$/,
  /\/api\/\d+\/envelope\/$/,
  /^[\w.-]*(?:intake[\w.-]*datadoghq\.\w+|statsig\.anthropic\.com|statsigapi\.net)\//,
  /^[\w.-]*posthog\.com\/(?:batch|capture|e|i\/v0\/e)\/?$/,
  /^api\.braintrust\.dev\/logs3$/,
  // The Claude Agent SDK's program also fetches settings there, whenever its cache has none.
  /^api\.anthropic\.com\/api\/(?:event_logging\/|claude_cli|claude_code|hello$)/,
];
const OTLP_PATH = /\/v1\/(?:traces|metrics|logs)$/;
const TOKEN_PATH = /\/(?:oauth2?\/(?:v[\d.]+\/)?(?:access_)?token|auth\/token)\/?$/i;
const LOGIN_PATH = /\/(?:log-?in|sign-?in|authenticate)\/?$/i;
const CREDENTIAL_NAME = /pass|pwd|secret|key|token|jwt|credential/i;
const OAUTH_GRANT =
  /^(?:client_credentials|password|refresh_token|authorization_code|account_credentials|\w+_token|urn:.+|https?:.+)$/;
/** Any service may have a path that ends in one of these words. */
const COMMON_MODEL_PATH =
  /\/(?:embeddings|(?<!chat\/)completions|interactions|responses|messages|moderations|api\/\w+)\/?$/;
const PROMPT_KEYS = ["input", "inputs", "prompt", "messages", "previous_response_id", "conversation"];

export const bodyText = ({ body }: WireRequest): string =>
  typeof body === "string" ? body : Buffer.from(body.buffer, body.byteOffset, body.length).toString();

export function isTelemetry(request: WireRequest, { host, pathname }: URL): boolean {
  if (TELEMETRY.some((address) => address.test(host + pathname))) return true;
  if (!OTLP_PATH.test(pathname)) return false;
  // A service of the user's may have such a path too, so the request must look like OpenTelemetry's.
  const sender = `${request.headers.get("content-type")} ${request.headers.get("user-agent")}`;
  return /protobuf|otel-otlp/i.test(sender) || /^\s*\{\s*"resource(?:Spans|Metrics|Logs)"/.test(bodyText(request));
}

/** The Claude Agent SDK's program takes a 404 for "no settings", and waits seconds for a better answer than `{}`. */
export function droppedStatus({ method }: WireRequest, { host, pathname }: URL): number {
  return method === "GET" && (host + pathname).startsWith("api.anthropic.com/api/claude_code/") ? 404 : 200;
}

/** Clients cache a login, so whichever case comes first makes it for all. A visitor's sign-in at a desk is a write. */
export function isLogin({ method, body }: DescribedRequest, url: URL, headers: Headers): boolean {
  if (method !== "POST") return false;
  if (TOKEN_PATH.test(url.pathname) || (isObject(body) && OAUTH_GRANT.test(asText(body.grant_type)))) return true;
  if (!LOGIN_PATH.test(url.pathname)) return false;
  // One that is logged in already and names a record, as `/users/7/login` does, acts on that record.
  const namesRecord = /\/[^/v]*\d/.test(url.pathname);
  if (namesRecord && /^bearer /i.test(headers.get("authorization") ?? "")) return false;
  const text = asText(body ?? {});
  return (text === "{}" && !namesRecord) || text.includes(SECRET_REPLACEMENT) || namesCredential(body);
}

function namesCredential(value: Json): boolean {
  return (
    isObject(value) && Object.entries(value).some(([name, item]) => CREDENTIAL_NAME.test(name) || namesCredential(item))
  );
}

/** Says whether a request runs a model, or counts tokens for one. */
export function callsModel(request: WireRequest, url: URL): boolean {
  if (request.method !== "POST") return false;
  // A store of the user's may take new embeddings at such a path.
  if (url.pathname.endsWith("/embeddings") && /"inputs?"\s*:/.test(bodyText(request))) return true;
  if (/(?:\/count_tokens|:countTokens|\/responses\/input_tokens)$/.test(url.pathname)) return true;
  if (isUnreadModelCall(url) && isUnreadModelCall(url, bodyText(request))) return true;
  const hasPrompt = (): boolean => /"(?:model|contents)"\s*:/.test(bodyText(request));
  return formatAt(url) !== undefined && (request.headers.has("content-encoding") || hasPrompt());
}

/** A call to a model, such as for embeddings, changes nothing either. A batch or a thread's run does. */
export function onlyReads(request: WireRequest, url: URL, body: Json): boolean {
  if (/^(?:GET|HEAD)$/i.test(request.method)) return !request.headers.has("x-http-method-override");
  if (!callsModel(request, url) || /\/(?:batches|runs)$/.test(url.pathname)) return false;
  return !COMMON_MODEL_PATH.test(url.pathname) || (isObject(body) && PROMPT_KEYS.some((key) => key in body));
}

/** GraphQL has one address for reads and writes, so listing that address must not let a mutation through. */
export function isMutation(body: Json): boolean {
  if (Array.isArray(body)) return body.some(isMutation);
  const query = isObject(body) ? body.query : body;
  return (
    typeof query === "string" && /(?:^|\})\s*mutation\b\s*(?:\w+\s*)?[({@]/.test(query.replace(/^[ \t]*#.*/gm, ""))
  );
}

/** Many clients accept JSON among anything else by default, which says nothing. */
export function wantsJson({ headers }: WireRequest): boolean {
  const accepted = headers.get("accept") ?? "";
  if (/html/i.test(accepted)) return false;
  return /json/i.test(headers.get("content-type") ?? "") || (/json/i.test(accepted) && !accepted.includes("*/*"));
}
