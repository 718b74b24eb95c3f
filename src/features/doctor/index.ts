import { loadEnvironment, scrubber } from "../../engine/environment.js";
import { resolveModel } from "../../graders/judges/model.js";
import { keyIn } from "../../graders/judges/settings.js";
import { catchHarnessError, isHarnessError } from "../../platform/errors.js";
import { toJsonValue } from "../../platform/json.js";
import { findingsOf } from "./findings.js";
import { checkGit, NO_GIT } from "./git.js";
import { CREDENTIAL_VARIABLES, checkAgents, checkSandboxes, withTimeLimit } from "./programs.js";
import { checkRoot } from "./root.js";
import type { DoctorReport } from "./types.js";

const DEFAULT_LIMIT_MS = 10_000;

/** Checks the machine and the project. It writes nothing, loads no suite and calls no model. */
export async function doctor(root: string, limitMs = DEFAULT_LIMIT_MS): Promise<DoctorReport> {
  loadEnvironment();
  // The root is read first, since reading a large one would count against the programs' time limit.
  const rootHealth = checkRoot(root);
  const [agents, sandboxes, git] = await Promise.all([
    checkAgents(limitMs),
    checkSandboxes(limitMs),
    withTimeLimit(checkGit(root), limitMs, (problem) => ({ ...NO_GIT, problem })),
  ]);
  const facts = {
    format_version: 1 as const,
    version: BUILD_VERSION,
    node: process.versions.node,
    platform: `${process.platform} ${process.arch}`,
    agents,
    sandboxes,
    default_sandbox: sandboxes.find(({ name, works }) => works && name !== "local")?.name ?? null,
    credentials: CREDENTIAL_VARIABLES.map((name) => ({ name, set: keyIn(name) !== undefined })),
    judge: checkJudge(),
    git,
    root: rootHealth,
  };
  const findings = findingsOf(facts);
  const report: DoctorReport = { ...facts, ok: findings.every(({ level }) => level !== "error"), findings };
  // A program that fails may print anything, a key included.
  return scrubber().json(toJsonValue(report)) as unknown as DoctorReport;
}

function checkJudge(): DoctorReport["judge"] {
  const name = catchHarnessError(() => resolveModel().name);
  if (isHarnessError(name)) return { model: null, problem: name.message };
  const vendor = name.slice(0, name.indexOf(":")).toUpperCase();
  const hasAccess = keyIn(`${vendor}_API_KEY`) ?? process.env[`${vendor}_BASE_URL`];
  return { model: name, problem: hasAccess ? null : `the judge is ${name}, and ${vendor}_API_KEY is not set.` };
}
