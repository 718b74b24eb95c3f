// An assertion that is built from today's date has other arguments each day, and one with a fixed date looks the same
// on that very day. So its id has two parts, and it is the recorded assertion if either part is that one's.
import { clockValuesIn } from "../capture/volatile/clock.js";
import type { Baseline } from "../core/baseline.js";
import { sha256 } from "../platform/json.js";
import { withPlaceholders } from "../redact/volatile.js";
import type { PlannedCase } from "./planned-case.js";

const hashOf = (text: string): string => sha256(text).slice(0, 10);

/** The id is a hash of the signature. If that has today's date, `~` and a hash of it with a placeholder follow. */
export function assertionId(signature: string): string {
  const dates = clockValuesIn(signature, performance.now());
  return dates.length > 0
    ? `${hashOf(signature)}~${hashOf(withPlaceholders(dates)(signature, ""))}`
    : hashOf(signature);
}

/** Each part keeps the number that tells equal assertions apart. */
function partsOf(id: string): string[] {
  const [hashes = "", occurrence = ""] = id.split("#");
  return hashes.split("~").map((hash) => `${hash}#${occurrence}`);
}

/** Gives a case's dated assertions the ids under which its baseline has them. */
export function adoptRecordedIds(planned: PlannedCase, { verdicts }: Baseline): void {
  const [recorded, own] = [verdicts, planned.graders].map((all) => all.map(({ id }) => id)) as [string[], string[]];
  if (![...recorded, ...own].some((id) => id.includes("~"))) return;
  const free = new Set(recorded.filter((id) => !own.includes(id)));
  const adopted = new Map<string, string>();
  for (const part of [0, 1]) {
    for (const id of own.filter((one) => !recorded.includes(one) && !adopted.has(one))) {
      const wanted = partsOf(id)[part];
      const old = wanted && [...free].find((one) => partsOf(one)[part] === wanted);
      if (old && free.delete(old)) adopted.set(id, old);
    }
  }
  planned.graders = planned.graders.map((one) => ({ ...one, id: adopted.get(one.id) ?? one.id }));
  planned.run.allowances &&= planned.run.allowances
    .map((one) => one.replace(/(?<=^warn \w* \().*(?=\)$)/, (id) => adopted.get(id) ?? id))
    .sort();
}
