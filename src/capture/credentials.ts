import { unescape as percentDecode } from "node:querystring";
import { MIN_SECRET_LENGTH } from "../redact/secrets.js";

const CREDENTIAL_NAME = /(?<!idempotency-)key|token|secret|auth|cookie|passw|credential|signature|^sig$|^code$/i;

/** Returns the secrets in a header's value as they may appear elsewhere: the bare token, or each cookie's value. */
export function formsOfHeader(name: string, value: string): string[] {
  if (!/cookie/i.test(name)) return [value.replace(/^(?:bearer|basic|token|api-?key)\s+/i, "")];
  return value.split(";").map((cookie) => cookie.slice(cookie.indexOf("=") + 1).trim());
}

/** Adds the credentials that a request carries in its headers and its URL. */
export function collectCredentials(url: URL, headers: Headers, secrets: Set<string>): void {
  for (const [name, value] of headers) {
    // A short cookie is a setting, such as a language.
    const least = name === "cookie" ? MIN_SECRET_LENGTH : 0;
    for (const form of CREDENTIAL_NAME.test(name) ? formsOfHeader(name, value) : [])
      if (form.length >= least) secrets.add(form);
  }
  if (!url.search && !url.username && !url.password) return;
  const inQuery = url.search
    .slice(1)
    .split("&")
    .flatMap((pair) => (CREDENTIAL_NAME.test(pair.split("=")[0] ?? "") ? pair.slice(pair.indexOf("=") + 1) : []));
  for (const value of [
    ...(url.password && url.username.length < MIN_SECRET_LENGTH ? [] : [url.username]),
    url.password,
    ...inQuery,
  ])
    if (value) secrets.add(value).add(percentDecode(value));
}

export function secretsInUrl(url: string): Set<string> {
  const secrets = new Set<string>();
  collectCredentials(new URL(url), new Headers(), secrets);
  return secrets;
}

/** Turns a URL's user and password into a header, since fetch refuses them in the URL. */
export function basicAuthorization({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {};
  return { authorization: `Basic ${Buffer.from(percentDecode(`${username}:${password}`)).toString("base64")}` };
}
