// Says what a case does and what holds it, for a reviewer who has no other side to compare it with.
import { allowedValues, type Baseline } from "../core/baseline.js";
import { comparable } from "./behaviour.js";
import { describeFields, writeName } from "./write-changes.js";
import { readRulesOf, type Write, writesOf } from "./writes.js";

export function storedWrites({ trace, allowances }: Pick<Baseline, "trace" | "allowances">): Write[] {
  const rules = readRulesOf([trace], [], allowedValues(allowances, "reads"));
  return [...writesOf(comparable(trace, []), rules).values()];
}

/** Such as `refund (order "A1", amount 20)`. */
export function describeWrite(write: Write): string {
  const fields = describeFields(write);
  return `${writeName(write.name)}${fields && ` (${fields})`}`;
}
