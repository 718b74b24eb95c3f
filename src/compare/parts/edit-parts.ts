// Compares the requests of a baseline with today's, caller by caller.
import type { LlmCall, Trace } from "../../core/trace.js";
import { fingerprint, type Json, jsonEqual } from "../../platform/json.js";
import { plural } from "../../platform/text.js";
import { SECRET_REPLACEMENT } from "../../redact/spans.js";
import { type Caller, callersOf, lastSharedCall, wordsOfCall } from "./callers.js";
import { isSameProvider, type Settings, settingParts } from "./setting-parts.js";
import { likeness, pairUp, wordsOf } from "./similarity.js";
import { type Prompt, textParts } from "./text-parts.js";
import type { Change, Difference, Part } from "./types.js";

/** Callers with this share of their words in common are one, wherever in their traces they stand. */
const SAME_CALLER = 0.5;
/** Several of today's callers stand for one of the baseline's only if they are this much like it. */
const NEARLY_EQUAL = 0.8;
const SAME_MESSAGE = 0.3;

type Compared = Difference & { old: Caller | undefined; now: Caller };

/** Gathers the parts of an edit from today's traces, and knows which of them a request has. */
export class EditParts {
  /** The parts are in the order in which they were found. */
  readonly parts: Map<string, Part> = new Map();
  /** These say what differs and can't be put back. */
  readonly fixed: Set<string> = new Set();
  readonly #baseline: Trace;
  readonly #replacements: readonly string[];
  /** For each caller that was seen, this names the baseline's that it stands for, if any. */
  readonly #seen = new Map<string, { words: Set<string>; partner: string | undefined }>();
  /** The changes of each of the baseline's callers, each once. */
  readonly #changes = new Map<string | undefined, Map<string, Change>>();

  /** `replacements` are what the suite's masks leave behind. */
  constructor(baseline: Trace, replacements: readonly string[]) {
    this.#baseline = baseline;
    this.#replacements = [SECRET_REPLACEMENT, ...replacements];
  }

  /**
   * Adds the parts that a trace shows. Once the model has chosen otherwise than in the baseline, a call may be another
   * agent's, so it is compared only if `pastChoices` is set.
   */
  learn(trace: Trace, { pastChoices = false } = {}): void {
    const { olds, compared } = this.#compare(trace, pastChoices);
    for (const { key, words } of olds) this.#seen.set(key, { words, partner: key });
    for (const { old, now, parts, changes } of compared) {
      this.#seen.set(now.key, { words: now.words, partner: old?.key });
      if (!old) continue;
      if (!isSameProvider(old.given, now.given))
        this.fixed.add(`the model went from ${modelName(old.given)} to ${modelName(now.given)}, in another API`);
      for (const part of parts) if (!this.parts.has(part.id)) this.parts.set(part.id, part);
      const known = this.#changes.get(old.key) ?? new Map<string, Change>();
      for (const change of changes) known.set("id" in change ? change.id : fingerprint(change), change);
      this.#changes.set(old.key, known);
    }
  }

  /** Names the parts in which a trace's requests differ from the baseline's, and learns nothing. */
  compare(trace: Trace): string[] {
    const parts = this.#compare(trace, false).compared.flatMap(({ parts }) => parts);
    return [...new Map(parts.map(({ id, label }) => [id, label])).values()];
  }

  #compare(trace: Trace, pastChoices: boolean): { olds: Caller[]; compared: Compared[] } {
    const baseline = this.#baseline;
    const olds = callersOf(baseline, quotedInputs(baseline, trace), this.#replacements);
    const shared = lastSharedCall(baseline, trace);
    const news = callersOf(trace, quotedInputs(trace, baseline), this.#replacements).filter(
      ({ at }) => pastChoices || at <= shared,
    );
    const partners = pairCallers(olds, news, shared);
    const compared = news.map((now) => {
      const old = partners.get(now);
      const { parts, changes } = old ? differenceOf(old, now) : { parts: [], changes: [] };
      const who = now.agent ?? (now.at > 0 ? `call ${now.at + 1}` : undefined);
      const named = (part: Part): Part =>
        who && part.kind === "prompt" ? { ...part, label: `${who}: ${part.label}` } : part;
      return { old, now, changes, parts: parts.map(named) };
    });
    return { olds, compared };
  }

  /** The changes of the caller that a live request is most like. */
  changesOf(request: Settings & Pick<LlmCall, "input_messages">): Change[] {
    const words = wordsOfCall(request);
    const scored = [...this.#seen.values()].map((one) => ({ ...one, score: likeness(one.words, words) }));
    const nearest = scored.sort((a, b) => b.score - a.score)[0];
    return [...(this.#changes.get(nearest?.partner)?.values() ?? [])];
  }
}

const modelName = ({ provider, model }: Settings): string => `${provider}'s ${model}`;

/** An input that differs is an edit itself, unless a simulated user wrote it. */
function quotedInputs(trace: Trace, other: Trace): Json[] {
  const inputsOf = ({ input, turns }: Trace): Json[] => turns?.map((turn) => turn.input) ?? [input];
  const others = inputsOf(other);
  return inputsOf(trace).filter(
    (input, at) => trace.simulated_user || at >= others.length || jsonEqual(input, others[at]),
  );
}

function pairCallers(olds: readonly Caller[], news: readonly Caller[], lastShared: number): Map<Caller, Caller> {
  const candidates = news.flatMap((now) =>
    olds.flatMap((old) => {
      const alike = old.key === now.key ? 2 : likeness(old.words, now.words);
      const isInPlace = old.at === now.at && now.at <= lastShared;
      const isNamed = old.agent !== undefined && now.agent !== undefined;
      const fits = isNamed && !isInPlace ? old.agent === now.agent : isInPlace || alike >= SAME_CALLER;
      return fits
        ? { old, now, alike, score: alike + (isInPlace ? 0.05 : 0) + Number(isNamed && old.agent === now.agent) }
        : [];
    }),
  );
  const partners = new Map<Caller, Caller>();
  for (const { old, now, alike } of candidates.sort((a, b) => b.score - a.score)) {
    const isTaken = [...partners.values()].includes(old);
    if (!partners.has(now) && (!isTaken || alike >= NEARLY_EQUAL)) partners.set(now, old);
  }
  return partners;
}

function differenceOf(old: Caller, now: Caller): Difference {
  const alike = (one: Prompt, other: Prompt): number =>
    one.role === other.role ? 0.01 + likeness(wordsOf(one.text), wordsOf(other.text)) : 0;
  const ofPair = ([before]: Prompt[], [after]: Prompt[]): Difference[] =>
    before && after
      ? [textParts(before, after, after.role === "system" ? "system prompt" : `${after.role} message`)]
      : [];
  let at = 0;
  const opening = pairUp(old.opening, now.opening, alike).flatMap(({ before, after, isPair }) => {
    const found = isPair ? ofPair(before, after) : messageParts(before, after, at);
    for (const { place, role } of after) at = place + Number(role !== "system");
    return found;
  });
  const later = pairUp(old.later, now.later, (one, other) =>
    alike(one, other) >= SAME_MESSAGE ? alike(one, other) : 0,
  );
  const all = [
    ...opening,
    ...later.flatMap((run) => (run.isPair ? ofPair(run.before, run.after) : [])),
    settingParts(old, now),
  ];
  return { parts: all.flatMap(({ parts }) => parts), changes: all.flatMap(({ changes }) => changes) };
}

/** Whole messages that came or went together, such as an example and its answer, are one part. */
function messageParts(gone: Prompt[], added: Prompt[], at: number): Difference[] {
  const [before = [], after = []] = [gone, added].map((prompts) =>
    prompts.filter(({ quotes, text }) => quotes.size === 0 && text !== "").map(({ role, text }) => ({ role, text })),
  );
  const [first, ...more] = after.length > 0 ? after : before;
  if (!first) return [];
  const id = fingerprint([before, after]);
  const label =
    more.length > 0
      ? plural(more.length + 1, "message")
      : first.role === "system"
        ? "system prompt"
        : `${first.role} message`;
  const [old, now] = [before, after].map((side) =>
    side.length > 0 ? side.map(({ text }) => text).join("\n") : undefined,
  );
  return [
    {
      parts: [{ id, kind: "prompt", label, before: old, after: now }],
      changes: [{ kind: "messages", id, at, before, after }],
    },
  ];
}
