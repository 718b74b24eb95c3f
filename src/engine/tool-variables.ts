// A replay often runs where the project's `.env` is missing, so a suite's recording names the variables that its tools used.
import { ALTERNATIVE_KEYS, OTHER_KEYS, VENDOR_KEYS } from "../capture/providers/keys.js";
import { describeUrl } from "../capture/requests/describe.js";
import type { OutsideRequests } from "../capture/requests/outside-requests.js";
import type { SuiteRecording } from "../capture/requests/suite-recording.js";
import { isHttpUrl } from "../platform/text.js";
import { credentialVariables } from "../redact/secrets.js";
import { variablesFromFiles } from "./environment.js";

/** The models' keys get placeholders by rules of their own. */
const MODEL_KEYS = [...VENDOR_KEYS, ...OTHER_KEYS, ...ALTERNATIVE_KEYS];

/** Finds the variables that held the credentials and the base URLs of a suite's requests. */
export class ToolVariables {
  readonly #credentials = new Set<string>();
  readonly #addresses = new Map<string, string>();

  /** `mask` removes what must not be stored. An address that it would change is left out. */
  note({ exchanges, secrets }: OutsideRequests, mask: (text: string) => string): void {
    const urls = exchanges.flatMap(({ url, staysReal }) => (staysReal ? [] : url.href));
    if (urls.length === 0) return;
    const credentials = credentialVariables(process.env);
    for (const [name, given = ""] of Object.entries(process.env)) {
      const value = given.trim();
      // An app often requires all the credentials in its `.env` as it starts, whether or not a request uses them.
      const isNeeded = (): boolean => variablesFromFiles().includes(name) || urls.some((url) => url.includes(value));
      if (secrets.carried.has(value) || (value && credentials.includes(name) && isNeeded()))
        this.#credentials.add(name);
      else if (isHttpUrl(value)) {
        const base = new URL(value);
        // A longer path may be a webhook's, which is a credential itself.
        const isBase = !base.search && !base.username && !/[\w-]{16}/.test(base.pathname);
        if (!isBase || !urls.some((url) => url.startsWith(base.href))) continue;
        const address = describeUrl(base, secrets).replace(/\/$/, value.endsWith("/") ? "/" : "");
        if (mask(address) === address) this.#addresses.set(name, address);
      }
    }
  }

  toRecording(): Pick<SuiteRecording, "variables" | "addresses"> {
    const variables = [...this.#credentials].filter((name) => !MODEL_KEYS.includes(name)).sort();
    return { variables, addresses: Object.fromEntries([...this.#addresses].sort()) };
  }
}
