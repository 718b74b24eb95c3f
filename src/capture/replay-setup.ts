import { HarnessError } from "../platform/errors.js";
import { processWide } from "../platform/process-wide.js";
import { trialContext } from "./current-trial.js";
import { placeholderGoogleLogin } from "./providers/google-login.js";
import { ALTERNATIVE_KEYS, OTHER_KEYS, PLACEHOLDER_KEY, VENDOR_KEYS } from "./providers/keys.js";

const NO_TRACING = {
  OPENAI_AGENTS_DISABLE_TRACING: "1",
  // LangChain traces if any one of these is true.
  LANGSMITH_TRACING: "false",
  LANGSMITH_TRACING_V2: "false",
  LANGCHAIN_TRACING: "false",
  LANGCHAIN_TRACING_V2: "false",
};

/** `hiddenKeys` are secrets that the environment does not show: placeholders replaced them, or only a child got them. */
export const replayState: { hiddenKeys: Set<string> } = processWide("replay", () => ({
  hiddenKeys: new Set<string>(),
}));

/** A run uses the real keys, or gets placeholders if there is no key at all, or has all keys replaced. */
export type KeyPolicy = "real" | "optional" | "placeholders";

/** The runs that now share the environment's keys, and those that wait for them to end. */
const sharing = processWide("keys", () => ({
  policy: "real" as KeyPolicy,
  runs: 0,
  undo: (): void => {},
  waiting: [] as (() => void)[],
}));

/**
 * Runs `work` with the environment's keys as it needs them. SDKs read keys from `process.env`, of which a process has
 * one. So runs of one policy share it, the last to end restores it, and a run of another policy waits its turn.
 */
export async function withKeys<Result>(policy: KeyPolicy, work: () => Promise<Result>): Promise<Result> {
  while (sharing.runs > 0 && sharing.policy !== policy) {
    // It would wait for ever, since the run that it waits for is waiting for it.
    if (trialContext.getStore())
      throw new HarnessError("a run can't start inside a run that has another replay mode. Give both the same one.");
    await new Promise<void>((resolve) => sharing.waiting.push(resolve));
  }
  if (sharing.runs++ === 0) {
    sharing.policy = policy;
    sharing.undo = policy === "real" ? () => {} : prepareForReplay({ orLive: policy === "optional" });
  }
  try {
    return await work();
  } finally {
    if (--sharing.runs === 0) {
      sharing.undo();
      for (const wake of sharing.waiting.splice(0)) wake();
    }
  }
}

/** Gives each variable that is not set its stand-in, until the runs that share the keys have ended. */
export function addPlaceholders(standIns: Record<string, string>): void {
  const added = Object.keys(standIns).filter((name) => !process.env[name]);
  const { undo } = sharing;
  for (const name of added) process.env[name] = standIns[name];
  sharing.undo = () => {
    for (const name of added) delete process.env[name];
    undo();
  };
}

/** Lets SDKs start with no key. Call it after `.env` is read and before suites load. Returns an undo. */
export function prepareForReplay({ orLive = false }: { orLive?: boolean } = {}): () => void {
  const wanted = orLive ? whatIsMissing() : whatKeepsModelsOut();
  const before = Object.keys(wanted).map((name) => [name, process.env[name]] as const);
  for (const [name, value] of before) if (value && wanted[name] === PLACEHOLDER_KEY) replayState.hiddenKeys.add(value);
  Object.assign(process.env, wanted);
  return () => {
    for (const [name, value] of before) {
      if (value === undefined) delete process.env[name];
      else process.env[name] = value;
    }
  };
}

/** Real keys go too: a client that capture can't see then fails, where it would have called a model. */
function whatKeepsModelsOut(): Record<string, string> {
  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const keys = [...VENDOR_KEYS, ...OTHER_KEYS, ...ALTERNATIVE_KEYS.filter((name) => process.env[name])];
  return {
    ...placeholders(keys),
    ...placeholderGoogleLogin(process.env),
    ...NO_TRACING,
    AWS_REGION: AWS_REGION || AWS_DEFAULT_REGION || "us-east-1",
  };
}

/** Beside a real key, a placeholder would mislead an agent that picks its provider by the keys present. */
function whatIsMissing(): Record<string, string> {
  const hasKey = [...VENDOR_KEYS, ...OTHER_KEYS, ...ALTERNATIVE_KEYS].some((name) => process.env[name]);
  return hasKey ? {} : { ...placeholders(VENDOR_KEYS), OPENAI_AGENTS_DISABLE_TRACING: "1" };
}

function placeholders(names: readonly string[]): Record<string, string> {
  return Object.fromEntries(names.map((name) => [name, PLACEHOLDER_KEY]));
}
