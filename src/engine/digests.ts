// A digest lets anyone test guesses at what it was made from, and differs wherever that does. So the digests of a suite's
// own texts are made with their hidden values removed.
import type { Baseline } from "../core/baseline.js";
import type { Grader } from "../core/grader.js";
import type { Mask, Masking } from "../core/mask.js";
import { canonicalJson, fingerprint, type Json } from "../platform/json.js";
import { withLf } from "../platform/text.js";
import { isForAllOfAPart, maskingOf, maskPatterns } from "../redact/masks.js";
import { mapText } from "../redact/trace-content.js";
import { currentCredentials } from "./environment.js";

const QUOTED = /'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"/g;
/** Such a pattern spells out the very value that it hides. */
const FIXED_TEXT = /^(?=(?:.*\w){3})(?:[^\\^$|?*+()[\]{}]|\\\W)+$/;

/** The cases of a run share one look at the environment. */
const ofRun = new WeakMap<object, { credentials: string[]; masking: Masking }>();

/** Makes the digests of one case. They depend on its suite and the environment, and never on a trial. */
export class Digests {
  readonly #masks: readonly Mask[];
  readonly #idOf: (signature: string) => string;
  readonly #secrets: { credentials: string[]; masking: Masking };
  /** A stored baseline may hold digests from before a value was hidden. This maps them to today's. */
  readonly #renewed = new Map<string, string>();
  readonly #occurrences = new Map<string, number>();

  constructor(masks: readonly Mask[], run: object, idOf: (signature: string) => string) {
    this.#idOf = idOf;
    const credentials = ofRun.has(run) ? [] : currentCredentials();
    this.#secrets = ofRun.get(run) ?? { credentials, masking: maskingOf(credentials) };
    ofRun.set(run, this.#secrets);
    this.#masks = masks.filter(isForAllOfAPart);
  }

  /** Removes credentials, and what the masks' patterns match. */
  readonly hide = (text: string): string => maskPatterns(this.withoutSecrets(text), this.#masks);

  withoutSecrets<Value extends Json>(value: Value): Value {
    const { credentials, masking } = this.#secrets;
    // The shared masking learns from what it sees, so a fresh one decides, and the order of cases changes nothing.
    return (masking.json(value) === value ? value : maskingOf(credentials).json(value)) as Value;
  }

  /** `prefix` names the assertion's turn. Equal assertions are numbered. */
  ofGrader(prefix: string, { name, signature = name, wanted }: Grader): string {
    // A signature ends with the digest of what the grader wants, if it wants a value.
    const text = wanted === undefined ? signature : signature.replace(/[\da-f]{12}\)?$/, "");
    const hiddenText = this.withoutSecrets(text).replace(QUOTED, (quoted) => maskPatterns(quoted, this.#masks));
    const hiddenValue = wanted && mapText(this.withoutSecrets(wanted), (one) => maskPatterns(one, this.#masks), false);
    const idOf = (source: string, kind: string): string => {
      const id = this.#idOf(prefix + withLf(source));
      const occurrence = (this.#occurrences.get(kind + id) ?? 0) + 1;
      this.#occurrences.set(kind + id, occurrence);
      return occurrence === 1 ? id : `${id}#${occurrence}`;
    };
    const plain = idOf(signature, "plain");
    if (hiddenText === text && hiddenValue === wanted) return plain;
    const id = idOf(hiddenText + canonicalJson(hiddenValue), "hidden");
    this.#renewed.set(plain, id);
    return id;
  }

  ofMaskPattern(pattern: string | RegExp): string {
    const isFixed = FIXED_TEXT.test(typeof pattern === "string" ? pattern : pattern.source);
    const digest = isFixed ? "a fixed text" : fingerprint(this.withoutSecrets(String(pattern)));
    if (digest !== fingerprint(String(pattern))) this.#renewed.set(fingerprint(String(pattern)), digest);
    return digest;
  }

  /** Gives a stored baseline today's digests. */
  renew(baseline: Baseline): Baseline {
    if (this.#renewed.size === 0) return baseline;
    const now = (digest: string): string => this.#renewed.get(digest) ?? digest;
    const { verdicts, noise, allowances } = baseline;
    const assertions = Object.entries(noise?.assertions ?? {}).map(([id, count]) => [now(id), count]);
    return {
      ...baseline,
      verdicts: verdicts.map((verdict) => ({ ...verdict, id: now(verdict.id) })),
      ...(noise && { noise: { ...noise, assertions: Object.fromEntries(assertions) } }),
      ...(allowances && { allowances: allowances.map((one) => one.replace(/(?<=\()[\da-f#~]+(?=\)$)/, now)).sort() }),
    };
  }
}
