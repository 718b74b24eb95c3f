import { basename } from "node:path";
import type { Run } from "../../../core/run.js";
import type { Standard } from "../gate/standard.js";
import type { Thresholds } from "../trigger/thresholds.js";
import type { AgentFacts } from "./run-facts.js";

export const DEFAULT_SEED = 1;

/** The subject is the skill or the instruction file that is being tested. */
export interface Subject {
  kind: "skill" | "file";
  /** This is a skill's name, or a file's path in the workspace. */
  name: string;
  path: string;
  /** The baseline is the subject as of this commit, instead of nothing. */
  against: { ref: string; commit: string } | null;
}

/** A run's design holds these facts, so that its report needs nothing but the saved run. */
export interface About {
  subject: Subject;
  agent: AgentFacts;
  /** There is one for each of the run's cases. */
  prompts: string[];
  cautions?: string[];
  rivals?: string[];
  prompts_file?: string;
  thresholds?: Thresholds;
  /** A run of `--check` is held to this. */
  standard?: Standard;
}

/** A design may lack `about`, and then the run's options and traces give most of it. */
export function aboutOf({ design, cases }: Run): About & { seed: number; delta: number | undefined } {
  type Saved = Partial<Record<"skill" | "file" | "against" | "sandbox" | "prompts", string>>;
  const options = (design?.options ?? {}) as Saved & { rivals?: string[]; seed?: number; delta?: number };
  const { skill = "", file, against, sandbox = "its sandbox", seed = DEFAULT_SEED, delta } = options;
  const [name = "", path = name] = file?.split("=") ?? [basename(skill.replace(/[\\/]SKILL\.md$/, "")), skill];
  const coding = cases.flatMap(({ trials }) => trials).find(({ trace }) => trace.coding)?.trace.coding;
  const { agent = "", agent_version: version = "", model = null } = coding ?? {};
  const derived: About = {
    subject: { kind: file ? "file" : "skill", name, path, against: against ? { ref: against, commit: against } : null },
    agent: { name: agent, title: agent, version, model, sandbox },
    prompts: cases.map(({ trials: [first] }) => String(first?.trace.input ?? "")),
    rivals: options.rivals,
    prompts_file: options.prompts,
  };
  return { ...derived, ...(design?.about as Partial<About>), seed, delta };
}
