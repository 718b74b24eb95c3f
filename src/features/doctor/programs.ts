import { existsSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { AGENT_SPECS, SCAN_ONLY_AGENTS } from "../../agents/coding/table.js";
import { checkBubblewrap } from "../../agents/sandbox/bubblewrap.js";
import { checkContainerEngine } from "../../agents/sandbox/container.js";
import { outputTail, type SandboxCheck, versionIn } from "../../agents/sandbox/sandbox.js";
import { keyIn } from "../../graders/judges/settings.js";
import { messageOf } from "../../platform/errors.js";
import { findExecutable } from "../../platform/process/executable.js";
import { runProcess } from "../../platform/process/run.js";
import { formatDuration } from "../../platform/text.js";
import { credentialsIn } from "../../redact/secrets.js";
import type { AgentHealth, Installed, SandboxHealth } from "./types.js";

const SCAN = "skills scan";
const EVERYTHING = ["suites", "compare", "probe", "skill trials", "judging", "import", SCAN];
const CONTAINER = "a container for each trial, which sees only the trial's folders";

/** Returns the check's result, or `otherwise` if it fails or times out. A late check ends with this process. */
export function withTimeLimit<Result>(
  check: Promise<Result>,
  limitMs: number,
  otherwise: (cause: string) => Result,
): Promise<Result> {
  return new Promise((resolve) => {
    const timer = setTimeout(() => resolve(otherwise(`it gave no answer in ${formatDuration(limitMs)}`)), limitMs);
    check.then(resolve, (error) => resolve(otherwise(messageOf(error)))).finally(() => clearTimeout(timer));
  });
}

async function inspect(
  name: string,
  path: string | undefined,
  check: (path: string) => Promise<SandboxCheck>,
  limitMs: number,
): Promise<Installed> {
  if (!path) return { name, installed: false, works: false, version: null, problem: null };
  const found = await withTimeLimit(check(path), limitMs, (reason): SandboxCheck => ({ works: false, reason }));
  const version = found.version === "unknown" && !found.works ? null : (found.version ?? null);
  return { name, installed: true, works: found.works, version, problem: found.works ? null : found.reason };
}

/** A program needs no credentials to print its version, so it gets none. */
async function askVersion(path: string): Promise<SandboxCheck> {
  const entries = Object.entries(process.env).filter(([name]) => !CREDENTIAL_VARIABLES.includes(name));
  const env = Object.fromEntries(entries.filter(([name, value]) => credentialsIn({ [name]: value }).length === 0));
  const result = await runProcess([path, "--version"], { env, input: "", maxOutputBytes: 65_536 });
  if (result.exitCode === 0) return { works: true, version: versionIn(`${result.stdout}\n${result.stderr}`) };
  return { works: false, reason: `'--version' failed: ${outputTail(result)}` };
}

export const CREDENTIAL_VARIABLES: readonly string[] = [
  ...new Set(AGENT_SPECS.flatMap((spec) => spec.credentialVariables)),
];

export function checkAgents(limitMs: number): Promise<AgentHealth[]> {
  const driven = AGENT_SPECS.map(({ name, title, command, npm, credentialVariables, loginFile }) => ({
    name,
    title,
    path: findExecutable(command) ?? null,
    tested_version: npm.version,
    install: `npm install -g ${npm.name}`,
    supported_for: EVERYTHING,
    credentials: credentialVariables.filter(keyIn),
    login: existsSync(join(homedir(), loginFile)) ? loginFile : null,
  }));
  const scanned = SCAN_ONLY_AGENTS.map(({ name, title, command, findOtherCommand }) => ({
    name,
    title,
    path: findExecutable(command) ?? findOtherCommand?.() ?? null,
    tested_version: null,
    install: null,
    supported_for: [SCAN],
    credentials: [],
    login: null,
  }));
  return Promise.all(
    [...driven, ...scanned].map(async (one) => ({
      ...(await inspect(one.name, one.path ?? undefined, askVersion, limitMs)),
      ...one,
    })),
  );
}

/** Lists the sandboxes with the strongest isolation first. */
export async function checkSandboxes(limitMs: number): Promise<SandboxHealth[]> {
  const kinds = [
    { name: "docker", command: "docker", check: () => checkContainerEngine("docker"), isolation: CONTAINER },
    { name: "podman", command: "podman", check: () => checkContainerEngine("podman"), isolation: CONTAINER },
    {
      name: "bubblewrap",
      command: "bwrap",
      check: checkBubblewrap,
      isolation: "this machine's programs, read-only, without your HOME; Linux only",
    },
  ];
  const found = await Promise.all(
    kinds.map(async ({ name, command, check, isolation }) => ({
      ...(await inspect(name, findExecutable(command), check, limitMs)),
      isolation,
    })),
  );
  const isolation = "no isolation; used only with local() or --allow-unsandboxed";
  return [...found, { name: "local", installed: true, works: true, version: null, problem: null, isolation }];
}
