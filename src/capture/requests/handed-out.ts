// A random value in a response may be an id or a credential. It is a credential once a request carries it in a header.
import { looksRandom } from "../../redact/secret-names.js";

const TOKEN = /[\w+/.~-]{16,}=*/g;
/** Anything longer is data, such as an image or a vector in base64. */
const LONGEST_TOKEN = 4096;
/** These headers name a thing, a version or a place in a list, and give no access. */
const NAMES_A_THING =
  /^(?:if-|content-|mcp-|sec-|x-b3-|x-stainless-)|idempoten|trace|(?:^|-)(?:(?<!session-)ids?|account|organi[sz]ation|project|tenant|workspace|version|cursor|(?:page|next|continuation)-token|etag|range|referer|origin|host|baggage|user-agent|cookie)$/;

function tokensIn(text: string): string[] {
  return (text.match(TOKEN) ?? []).filter((token) => token.length <= LONGEST_TOKEN && looksRandom(token));
}

/** The random values in a run's live responses. One case, or a hook, may get what another sends. */
export class HandedOutValues {
  /** For each value, the secrets of those whose recordings hold it. */
  readonly #holders = new Map<string, Set<Set<string>>>();

  note(response: string, secrets: Set<string>): void {
    for (const token of tokensIn(response)) {
      // A slice would keep the whole response in memory.
      const value = Buffer.from(token).toString();
      this.#holders.set(value, (this.#holders.get(value) ?? new Set<Set<string>>()).add(secrets));
    }
  }

  /** Adds those that the headers carry to `secrets`, and to the secrets of whoever received them. */
  hideThoseIn(headers: Headers, secrets: Set<string>): void {
    if (this.#holders.size === 0) return;
    for (const [name, value] of headers) {
      for (const token of NAMES_A_THING.test(name) ? [] : tokensIn(value)) {
        const holders = this.#holders.get(token);
        for (const holder of holders ? [secrets, ...holders] : []) holder.add(token);
      }
    }
  }
}
