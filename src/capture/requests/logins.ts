import type { Send, WireRequest } from "../../core/transport.js";
import { PLACEHOLDER_KEY } from "../providers/keys.js";
import { HandedOutValues } from "./handed-out.js";
import { bodyText } from "./kinds.js";
import { withoutCookieValue, withoutSecrets } from "./response-text.js";

const MARKED = new RegExp(`${PLACEHOLDER_KEY}-login-\\d+`, "g");

/**
 * A replayed login hands out placeholders, since its tokens were never stored. If a request that carries one must go
 * out after all, the login is sent then, and the real token takes the placeholder's place.
 */
export class ReplayedLogins {
  readonly #tokens = new Map<string, () => Promise<string | undefined>>();
  /** The run's live logins handed these out. A client keeps them for other cases, which never saw the login. */
  readonly issued: Set<string> = new Set();

  readonly handedOut: HandedOutValues = new HandedOutValues();

  issuedIn(request: WireRequest): string[] {
    if (this.issued.size === 0) return [];
    const text = request.url + bodyText(request);
    return [...this.issued].filter((token) => text.includes(token));
  }

  /** Returns the function that names a placeholder for each of the login's tokens. */
  add(request: WireRequest, upstream: Send): (name: string) => string {
    let real: Promise<Map<string, string>> | undefined;
    return (name) => {
      const placeholder = `${PLACEHOLDER_KEY}-login-${this.#tokens.size}`;
      this.#tokens.set(placeholder, async () => {
        real ??= upstream({ ...request, signal: undefined }).then(tokensIn);
        return (await real).get(name);
      });
      return placeholder;
    };
  }

  /** Wraps the last link of the chain. The real tokens are added to `secrets`. */
  withRealTokens(upstream: Send, secrets: Set<string>): Send {
    return async (request) => {
      if (this.#tokens.size === 0) return upstream(request);
      const text = typeof request.body === "string" ? request.body : "";
      const real = new Map<string, string>();
      for (const placeholder of [request.url, text, ...request.headers.values()].join().match(MARKED) ?? []) {
        const token = await this.#tokens.get(placeholder)?.();
        if (token === undefined) continue;
        real.set(placeholder, token);
        secrets.add(token);
      }
      if (real.size === 0) return upstream(request);
      const fill = (value: string): string => value.replace(MARKED, (found) => real.get(found) ?? found);
      const headers = new Headers([...request.headers].map(([name, value]): [string, string] => [name, fill(value)]));
      headers.delete("content-length");
      return upstream({ ...request, url: fill(request.url), headers, body: text ? fill(text) : request.body });
    };
  }
}

async function tokensIn(response: Response): Promise<Map<string, string>> {
  const tokens = new Map<string, string>(response.headers);
  const note = (value: string, name: string): string => tokens.set(name, value) && value;
  for (const cookie of response.headers.getSetCookie()) withoutCookieValue(cookie, note);
  withoutSecrets(await response.text(), true, note);
  return tokens;
}
