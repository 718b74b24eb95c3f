import { type Baseline, type CaseName, lacks } from "../core/baseline.js";
import { groupBy } from "../platform/group-by.js";
import { canonicalJson, type Json } from "../platform/json.js";

/** What a case is known by when its name has changed. */
export interface CaseIdentity extends CaseName {
  /** The masked input of each scripted turn. It is undefined where a baseline doesn't say. */
  inputs: readonly Json[] | undefined;
  /** The fingerprint of its simulated user. */
  user?: string;
  /** The ids of its assertions. */
  assertions: readonly string[];
}

export interface Rename<Old, New> {
  from: Old;
  to: New;
}

export function identityOfBaseline(baseline: Baseline): CaseIdentity {
  const { suite_name, case_name, input, turns, simulated_user: user } = baseline.trace;
  const inputs = turns && user === undefined ? turns.map((turn) => turn.input) : [input];
  const assertions = baseline.verdicts.map(({ id }) => id);
  return { suite_name, case_name, inputs: lacks(baseline, "input") ? undefined : inputs, user, assertions };
}

/**
 * Pairs baselines that no case claims with cases that have none. The inputs must agree. Where several have the same
 * inputs, the assertions decide, and only then the names, so swapped names mislead nobody. A tie pairs nothing.
 */
export function matchRenames<Old extends CaseIdentity, New extends CaseIdentity>(
  unclaimed: readonly Old[],
  unrecorded: readonly New[],
): Rename<Old, New>[] {
  // Such a user wrote the opening message too, so the one in a baseline says nothing about its case.
  const openers = new Set(unrecorded.flatMap(({ user, inputs }) => (user && inputs?.length === 0 ? user : [])));
  const inputOf = ({ inputs, user }: CaseIdentity): Json => [
    user ?? null,
    user && openers.has(user) ? [] : [...(inputs ?? [])],
  ];
  const assertionsOf = ({ assertions }: CaseIdentity): Json => [...assertions].sort();
  const hasInput = ({ inputs, user }: CaseIdentity): boolean =>
    user !== undefined || (inputs ?? []).some((input) => input !== null && input !== "");
  const hasEvidence = (one: CaseIdentity): boolean => hasInput(one) || one.assertions.length > 0;
  const keys: ((one: CaseIdentity) => Json | false)[] = [
    (one) => [inputOf(one), assertionsOf(one), one.case_name],
    (one) => hasEvidence(one) && [inputOf(one), assertionsOf(one), one.suite_name],
    (one) => hasEvidence(one) && [inputOf(one), assertionsOf(one)],
    (one) => hasInput(one) && [inputOf(one), one.suite_name],
    (one) => hasInput(one) && inputOf(one),
  ];

  const oldOf = new Map<New, Old>();
  const taken = new Set<Old>();
  for (const keyOf of keys) {
    const textOf = (one: CaseIdentity): string => canonicalJson(one.inputs !== undefined && keyOf(one));
    const olds = groupBy(unclaimed, textOf);
    for (const [key, [to, rival]] of groupBy(unrecorded, textOf)) {
      const [from, another] = olds.get(key) ?? [];
      if (key === "false" || !from || another || rival || taken.has(from) || oldOf.has(to)) continue;
      oldOf.set(to, from);
      taken.add(from);
    }
  }
  return unrecorded.flatMap((to) => (oldOf.has(to) ? [{ from: oldOf.get(to) as Old, to }] : []));
}
