// Turns a request into the form that traces hold and replay matches.
import { isUtf8 } from "node:buffer";
import { unescape as percentDecode } from "node:querystring";
import { brotliDecompressSync, unzipSync } from "node:zlib";
import { isLoopback } from "../../core/network.js";
import type { WireRequest } from "../../core/transport.js";
import { groupBy } from "../../platform/group-by.js";
import { describeBytes, isObject, type Json, type JsonObject, parseEmbeddedJson } from "../../platform/json.js";
import { longDigits, rounded } from "../../platform/long-numbers.js";
import { hasControlBytes } from "../../redact/binary.js";
import { SECRET_REPLACEMENT } from "../../redact/secrets.js";
import type { DescribedRequest } from "./recorded-request.js";
import { withoutSecrets } from "./response-text.js";
import { isHarmlessNumber, isSecretField, type SeenSecrets, secretsInHeader, withoutQuerySecrets } from "./secrets.js";

/** A larger body stands as its hash, since nobody would read its diff. */
const MAX_BODY_BYTES = 2 ** 20;
const LEAST_DIMENSIONS = 64;
const DECOMPRESS: Record<string, typeof unzipSync> = { gzip: unzipSync, deflate: unzipSync, br: brotliDecompressSync };

/** Escapes are decoded so that masks can find values, except those that would change how the address splits. */
export function describeUrl(url: URL, secrets: SeenSecrets): string {
  for (const value of [url.password || url.username]) if (value) secrets.take(value, "password");
  const decode = (text: string): string => percentDecode(text.replace(/%(2[356F]|3[DF])/gi, "%25$1"));
  const query = withoutQuerySecrets(url.search, secrets.take).replaceAll("+", " ");
  // Java servers put their session's cookie in the path.
  const path = url.pathname.replace(/;.*/, (parameters) => withoutQuerySecrets(parameters, secrets.take));
  const host = isLoopback(url.hostname) ? url.hostname : url.host;
  return secrets.withoutShort(`${url.protocol}//${host}${decode(path)}${decode(query)}`);
}

/** Some services have one address for all that they do, and these headers say what that is. */
const OPERATION_HEADERS = ["x-amz-target", "x-amz-copy-source", "soapaction", "x-http-method-override"];
/** These say whose data a request is about, or whether it takes effect. The same body then means something else. */
const ACCOUNT_HEADER =
  /^(?:stripe-(?:account|context)|(?:x|xero)-(?:[a-z]+-)?(?:tenant|account|org|organi[sz]ation|workspace|customer|merchant|shop|user)(?:-id)?|(?:x-)?(?:tenant(?:-id)?|on-behalf-of|as-user|dry-run))$/;

/** Adds those headers to the query, where they are compared, and where a pattern can name them. */
export function withOperation(address: string, headers: Headers): string {
  const names = [...OPERATION_HEADERS, ...[...headers.keys()].filter((name) => ACCOUNT_HEADER.test(name))];
  const fields = names.flatMap((name) => {
    const value = headers.get(name)?.replaceAll('"', "").replaceAll("&", "%26");
    return value ? `${name}=${value}` : [];
  });
  return fields.length === 0 ? address : `${address}${address.includes("?") ? "&" : "?"}${fields.join("&")}`;
}

export async function describeRequest(request: WireRequest, url: URL, secrets: SeenSecrets): Promise<DescribedRequest> {
  for (const [name, value] of request.headers)
    for (const secret of secretsInHeader(name, value)) secrets.take(secret, name);
  const vectors: number[][] = [];
  const clean = (value: Json, key: string): Json => {
    if (typeof value === "string" && !longDigits(value)) {
      if (isSecretField(key, value)) return secrets.take(value, key);
      return secrets.withoutShort(withoutSecrets(value, false, secrets.take));
    }
    if (Number.isInteger(value) && /pass|pwd/i.test(key) && !isHarmlessNumber(key, `${value}`))
      return isSecretField(key, `${value}`) ? secrets.take(`${value}`, key) : value;
    if (isObject(value))
      return Object.fromEntries(Object.entries(value).map(([name, item]) => [name, clean(item, name)]));
    if (!Array.isArray(value)) return value;
    const numbers = value.length < LEAST_DIMENSIONS ? value : rounded(value);
    if (!isVector(numbers)) return value.map((item) => clean(item, key));
    vectors.push(numbers);
    return { type: "vector", dimensions: value.length };
  };
  const address = withOperation(describeUrl(url, secrets), request.headers);
  const body = request.body.length === 0 ? null : clean(await parseBody(request, secrets), "");
  return { method: request.method.toUpperCase(), url: address, body, ...(vectors.length > 0 && { vectors }) };
}

/** A long list of ids, prices or rates is no vector, and must stay where it is compared. */
function isVector(list: Json[]): list is number[] {
  if (list.length < LEAST_DIMENSIONS || !list.every((item) => typeof item === "number")) return false;
  const isPrecise = (item: number): boolean => Math.abs(item) < 20 && item !== Number(item.toFixed(4));
  const set = list.filter((item) => item !== 0);
  const isAboutOne = (terms: number[]): boolean => Math.abs(terms.reduce((sum, term) => sum + term, 0) - 1) < 0.02;
  if (set.every(Number.isInteger)) return false;
  // An embedding that was rounded still has unit length. Shares of a whole add up to one instead.
  if (isAboutOne(set.map((item) => item * item))) return true;
  return set.filter(isPrecise).length > set.length / 2 && !(set.every((item) => item > 0) && isAboutOne(set));
}

async function parseBody({ body, headers }: WireRequest, secrets: SeenSecrets): Promise<Json> {
  const type = headers.get("content-type") ?? "";
  const bytes = decompressed(Buffer.from(body), headers.get("content-encoding") ?? "");
  if (/^multipart\/form-data/i.test(type)) {
    // The parts are read because the boundary between them is random.
    const form = await new Response(bytes, { headers: { "content-type": type } }).formData().catch(() => undefined);
    if (form)
      return fieldsOf(await Promise.all([...form].map(async ([name, part]) => [name, await partOf(part, secrets)])));
  }
  if (!isUtf8(bytes)) return digestOf(bytes, secrets);
  const text = bytes.toString();
  // JSON has no limit here, since its size is often that of vectors, which are taken out.
  const json = parseEmbeddedJson(text);
  if (json !== undefined) return json;
  if (bytes.length > MAX_BODY_BYTES || (hasControlBytes(bytes) && secrets.areIn(bytes)))
    return digestOf(bytes, secrets);
  return /^application\/x-www-form-urlencoded/i.test(type) ? fieldsOf([...new URLSearchParams(text)]) : text;
}

/** A body that can't be decompressed is described as the bytes that it is. */
function decompressed(bytes: Buffer, encoding: string): Buffer {
  try {
    return DECOMPRESS[encoding.toLowerCase()]?.(bytes, { maxOutputLength: 128 * 2 ** 20 }) ?? bytes;
  } catch {
    return bytes;
  }
}

async function partOf(part: string | File, secrets: SeenSecrets): Promise<Json> {
  if (typeof part === "string") return part;
  return { ...digestOf(Buffer.from(await part.arrayBuffer()), secrets), name: part.name };
}

/** A digest would let anyone test guesses at a hidden value, and would differ wherever that value does. */
function digestOf(bytes: Buffer, secrets: SeenSecrets): JsonObject {
  return secrets.areIn(bytes) ? { sha256: SECRET_REPLACEMENT, bytes: SECRET_REPLACEMENT } : describeBytes(bytes);
}

function fieldsOf(pairs: [string, Json][]): Json {
  const fields = [...groupBy(pairs, ([name]) => name)].map(([name, same]) => {
    const values = same.map(([, value]) => value);
    return [name, values.length === 1 ? values[0] : values];
  });
  return Object.fromEntries(fields);
}
