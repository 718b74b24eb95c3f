// Diffs the inputs that changed. It stands apart from finding them, since a passing check must not load the diff library.
import type { CodingRecord, TrackedInput } from "../core/trace.js";
import { changedInputs, inputText } from "./changed-inputs.js";
import type { InputChange } from "./diff-types.js";
import { diffText } from "./text-diff.js";

export function diffInputs(before: CodingRecord | undefined, after: CodingRecord | undefined): InputChange[] {
  return changedInputs(before, after).map(({ name, before: old, after: now }) => {
    const [was = "", is = ""] = [old, now].map((one) => one && (inputText(one) || "(empty)"));
    const diff = diffText(was, is);
    for (const hunk of diff.hunks) {
      hunk.before_line += linesBefore(old, before);
      hunk.after_line += linesBefore(now, after);
    }
    const state = !old ? "added" : !now ? "removed" : "edited";
    return { label: name, diff, state, kind: ((now ?? old) as TrackedInput).kind };
  });
}

/** A skill's body follows its front matter in their file. */
function linesBefore(input: TrackedInput | undefined, coding: CodingRecord | undefined): number {
  if (input?.kind !== "skill") return 0;
  const front = coding?.inputs?.find(({ path, kind }) => path === input.path && kind === "description");
  return front?.text?.split("\n").length ?? 0;
}
