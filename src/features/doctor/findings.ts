import { hasDefaultJudge } from "../../graders/judges/model.js";
import { plural } from "../../platform/text.js";
import type { DoctorReport, Finding, GitHealth, RootHealth } from "./types.js";

const LISTED = 5;

const error = (message: string): Finding => ({ level: "error", message });
const warning = (message: string): Finding => ({ level: "warning", message });

function listed(paths: readonly string[]): string {
  return paths.slice(0, LISTED).join(", ") + (paths.length > LISTED ? ` and ${paths.length - LISTED} more` : "");
}

/** Lists the problems, errors first. A missing agent, key or judge is not one, since a project may use none. */
export function findingsOf(report: Omit<DoctorReport, "ok" | "findings">): Finding[] {
  const { agents, sandboxes, judge, git, root } = report;
  const findings = [...rootFindings(root), ...gitFindings(git, root)];
  for (const { name, problem } of [...agents, ...sandboxes]) {
    if (problem) findings.push(warning(`${name} is installed but does not work: ${problem}`));
  }
  const driven = agents.filter(({ works, tested_version }) => works && tested_version);
  for (const { title, credentials, login } of driven) {
    if (credentials.length === 0 && login) {
      findings.push(
        warning(`${title} has a login and no key. Trials get a scratch HOME, so pass --pass-home ${login}.`),
      );
    }
  }
  if (driven.length > 0 && report.default_sandbox === null) {
    findings.push(warning("no sandbox works here. Install Docker, Podman or bubblewrap, or pass --allow-unsandboxed."));
  }
  if (judge.problem && hasDefaultJudge()) findings.push(warning(judge.problem));
  return findings.sort((a, b) => Number(b.level === "error") - Number(a.level === "error"));
}

function rootFindings({ path, writable, unreadable, leftovers }: RootHealth): Finding[] {
  const findings = unreadable.slice(0, LISTED).map(error);
  if (unreadable.length > LISTED)
    findings.push(error(`${plural(unreadable.length - LISTED, "more file")} can't be read; --json lists all.`));
  if (!writable) findings.push(error(`${path} is not a writable folder. Fix that, or give another --root.`));
  if (leftovers.length > 0) findings.push(warning(`these leftovers are safe to delete: ${listed(leftovers)}.`));
  return findings;
}

function gitFindings(git: GitHealth, root: RootHealth): Finding[] {
  const needs = "--base, history and bisect need";
  if (git.problem) return [warning(`git's state is unknown: ${git.problem}`)];
  if (git.version === null) return [warning(`git is not on PATH. Install it: ${needs} it.`)];
  if (!git.repository) return [warning(`${root.path} is not in a git repository. Run 'git init': ${needs} one.`)];
  const findings: Finding[] = [];
  if (git.ignored_by) {
    findings.push(
      error(
        `git ignores baselines or recordings, by the rule ${git.ignored_by}, so CI will not see them. Ignore only ${root.path}/runs/.`,
      ),
    );
  }
  if (git.shallow)
    findings.push(warning(`this clone is shallow, and ${needs} the history. Run 'git fetch --unshallow'.`));
  if (root.exists && !git.runs_ignored)
    findings.push(warning(`git does not ignore ${root.path}/runs/. Add 'runs/' to ${root.path}/.gitignore.`));
  const { uncommitted_baselines: changed } = git;
  if (changed.length > 0)
    findings.push(warning(`${plural(changed.length, "baseline")} to commit: ${listed(changed)}.`));
  return findings;
}
