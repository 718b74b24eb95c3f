import type { CodingRecord } from "../core/trace.js";
import type { JsonObject } from "../platform/json.js";
import type { DiffCollector } from "./diff-collector.js";
import type { TextChange, ValueChange } from "./diff-types.js";
import { describeValueChange } from "./diff-wording.js";

type Side = CodingRecord | undefined;

/** What makes a coding agent's case `changed`, causes first. Its calls and patches differ on every run. */
export function diffCodingSetup(before: Side, after: Side, collector: DiffCollector): ValueChange[] {
  const changes = collector.values("coding", setupOf(before), setupOf(after));
  // The model that answered follows from the one that was asked for.
  const isAsked = changes.some(({ path }) => path === "coding.options.model");
  return changes.filter(({ path }) => !isAsked || path !== "coding.model");
}

function setupOf(coding: Side): JsonObject {
  if (!coding) return {};
  // Any part may be ignored, and so be missing.
  const skills = (coding.skills_installed ?? []).map((skill) => [skill?.name, skill?.sha256?.slice(0, 12) ?? ""]);
  const files = (coding.changes ?? []).map((change) => [change?.path, change?.status ?? ""]);
  return {
    model: coding.model,
    agent: coding.agent,
    agent_version: coding.agent_version,
    options: coding.options ?? {},
    skills_installed: Object.fromEntries(skills),
    changes: Object.fromEntries(files),
  };
}

export function diffPatches(before: Side, after: Side, collector: DiffCollector): TextChange[] {
  const [old, now] = [before, after].map(
    (coding) => new Map(coding?.changes?.map((file) => [file?.path, file?.patch])),
  );
  return [...new Set([...(now?.keys() ?? []), ...(old?.keys() ?? [])])].flatMap((path) =>
    collector.text(`patch of ${path}`, old?.get(path)?.trimEnd() ?? "", now?.get(path)?.trimEnd() ?? ""),
  );
}

/** A change under `coding.` in plain words. */
export function describeCodingChange({ path, before, after }: ValueChange): string {
  const [, part = "", name] = /^coding\.(\w+)\.?(.*)$/s.exec(path) ?? [];
  if (part === "skills_installed") {
    return `skill \`${name}\` ${before === undefined ? "added" : after === undefined ? "removed" : "changed"}`;
  }
  if (part === "options") return `option \`${name}\` ${describeValueChange({ path, before, after })}`;
  if (part !== "changes") return `${part.replace("_", " ")} ${before ?? "none"} → ${after ?? "none"}`;
  if (after === undefined) return `file \`${name}\` is no longer ${before}`;
  return `file \`${name}\` is now ${after}${before === undefined ? "" : `, was ${before}`}`;
}
