// A replay often runs where the project's `.env` is missing, so a suite's recording names the variables that its tools used.
import { ALTERNATIVE_KEYS, OTHER_KEYS, PLACEHOLDER_KEY, VENDOR_KEYS } from "../capture/providers/keys.js";
import { describeUrl } from "../capture/requests/describe.js";
import type { OutsideRequests } from "../capture/requests/outside-requests.js";
import type { SuiteRecording } from "../capture/requests/suite-recording.js";
import type { Mask } from "../core/mask.js";
import { isLoopback } from "../core/network.js";
import { isHttpUrl } from "../platform/text.js";
import { maskPatterns } from "../redact/masks.js";
import { looksRandom } from "../redact/secret-names.js";
import { credentialVariables, partsOfVariable, secretsInVariable } from "../redact/secrets.js";
import { replaceSpans } from "../redact/spans.js";
import { variablesFromFiles } from "./environment.js";

/** The models' keys get placeholders by rules of their own. */
const MODEL_KEYS = [...VENDOR_KEYS, ...OTHER_KEYS, ...ALTERNATIVE_KEYS];
const FIRST_PORT = 20_000;

/** Finds the variables that held the credentials and the base URLs of a suite's requests. */
export class ToolVariables {
  readonly #credentials = new Set<string>();
  readonly #addresses = new Map<string, string>();

  /** `mask` removes what must not be stored. An address that it would change is left out. */
  note({ exchanges, secrets }: OutsideRequests, mask: (text: string) => string): void {
    const urls = exchanges.flatMap(({ url, carrierUrl, staysReal }) => (staysReal ? [] : (carrierUrl ?? url.href)));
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
        const address = withOwnPort(describeUrl(base, secrets), base).replace(/\/$/, value.endsWith("/") ? "/" : "");
        if (this.#addresses.get(name) !== address && mask(address) === address) this.#addresses.set(name, address);
      }
    }
  }

  /** Notes the variables whose secrets were removed from a trial, since the agent shows another text without them. */
  noteHidden(hidden: ReadonlySet<string>, masks: readonly Mask[]): void {
    for (const [name, given = ""] of Object.entries(process.env)) {
      const value = given.trim();
      const secrets = [...secretsInVariable(name, value), ...(looksRandom(value) ? [value] : [])];
      if (!secrets.some((secret) => hidden.has(secret))) continue;
      const standIn = standInFor(name, value);
      if (standIn !== undefined && maskPatterns(standIn, masks) === standIn) this.#addresses.set(name, standIn);
      else this.#credentials.add(name);
    }
  }

  toRecording(): Pick<SuiteRecording, "variables" | "addresses"> {
    const variables = [...this.#credentials].filter((name) => !MODEL_KEYS.includes(name)).sort();
    return { variables, addresses: Object.fromEntries([...this.#addresses].sort()) };
  }
}

/** A client must be able to parse the stand-in for an address or a connection string, so only its secrets go. */
function standInFor(name: string, value: string): string | undefined {
  const parts = /^[[{]|\n/.test(value) ? [] : partsOfVariable(name, value);
  const standIn = replaceSpans(value, parts, () => PLACEHOLDER_KEY);
  // A local server may have another port in each run.
  return parts.length > 0 && /:\/\/|;/.test(standIn)
    ? standIn.replace(/(?<=localhost|127\.0\.0\.1|\[::1\]):\d+/, "")
    : undefined;
}

/** Local servers that differ only in their port must stay apart, so all but the first get a steady port of their own. */
function withOwnPort(address: string, real: URL): string {
  const withoutPort = (href: string): string => Object.assign(new URL(href), { port: "" }).href;
  if (!isLoopback(real.hostname)) return address;
  const values = Object.keys(process.env)
    .sort()
    .map((name) => process.env[name]?.trim() ?? "");
  const alike = values.filter((value) => isHttpUrl(value) && withoutPort(value) === withoutPort(real.href));
  const place = [...new Set(alike.map((value) => new URL(value).port))].indexOf(real.port);
  return place > 0 ? Object.assign(new URL(address), { port: String(FIRST_PORT + place) }).href : address;
}
