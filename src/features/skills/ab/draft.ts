import { scrub } from "../../../engine/environment.js";
import { fingerprint } from "../../../platform/json.js";
import { withLf } from "../../../platform/text.js";
import { type RecordedOptions, settingsOf } from "../gate/settings.js";
import type { Draft } from "../gate/standard.js";
import type { Task } from "../tasks/task.js";
import type { AgentFacts } from "../trial/run-facts.js";
import type { Arms } from "./arms.js";

/** Returns what a record of this run holds besides its counts. */
export function draftOf(options: RecordedOptions, arms: Arms, agent: AgentFacts, tasks: readonly Task[]): Draft {
  return {
    kind: "ab",
    agent: agent.name,
    settings: settingsOf({ ...options, model: agent.model ?? undefined }),
    description: arms.skill && scrub(arms.skill.description),
    digest: arms.digest,
    cases: tasks.map((task) => ({ name: scrub(task.id), digest: digestOf(task) })),
  };
}

/** Refs count as they were written, so a task that starts from HEAD stays the same task as HEAD moves. */
function digestOf({ prompt, base, golden, checks, expectations, testFiles, files }: Task): string {
  const texts = Object.entries(files).map(([path, content]) => [
    path,
    content && withLf(Buffer.from(content).toString("latin1")),
  ]);
  return fingerprint(
    scrub(JSON.stringify([prompt, base === undefined ? "HEAD" : base, golden, checks, expectations, testFiles, texts])),
  );
}
