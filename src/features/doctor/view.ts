import { ownCommand } from "../../platform/own-command.js";
import { plural } from "../../platform/text.js";
import { clip, finish, indent, labelled, paragraphs, titled, wrap } from "../../report/terminal/layout.js";
import { paint, type TerminalStyle } from "../../report/terminal/style.js";
import type { AgentHealth, DoctorReport, GitHealth, Installed, RootHealth } from "./types.js";

const NAME_WIDTH = 16;

export function renderDoctor(report: DoctorReport, style: TerminalStyle): string {
  const { credentials, judge, findings } = report;
  const inner = { ...style, width: style.width - 2 };
  const text = (words: string): string[] => wrap(words, inner.width);
  const names = (isSet: boolean): string =>
    credentials.flatMap(({ name, set }) => (set === isSet ? name : [])).join(", ") || "none";
  const sandboxes = report.sandboxes.flatMap((sandbox) => {
    const role = sandbox.name === report.default_sandbox ? " (the default)" : "";
    return entry(inner, sandbox.name, sandbox, role, [sandbox.isolation]);
  });
  const errors = findings.filter(({ level }) => level === "error").length;
  const counts = `${plural(errors, "error")}, ${plural(findings.length - errors, "warning")}.`;
  const blocks = [
    [`agentprdiff ${report.version}, Node ${report.node}, ${report.platform}`],
    titled(
      style,
      "Coding agents",
      report.agents.flatMap((agent) => agentLines(agent, inner)),
    ),
    titled(style, "Sandboxes", sandboxes),
    titled(style, "Credentials", [
      ...labelled(inner, "set:    ", "green", names(true)),
      ...labelled(inner, "not set:", "dim", names(false)),
    ]),
    titled(style, "Judge", text(judge.problem ?? judge.model ?? "")),
    titled(style, "Git", text(describeGit(report.git))),
    titled(style, "Root", text(describeRoot(report.root))),
    findings.flatMap(({ level, message }) =>
      labelled(style, `${level}:`, level === "error" ? "red" : "yellow", message),
    ),
    [findings.length === 0 ? "No problems were found." : counts],
  ];
  return finish(style, paragraphs(blocks));
}

function entry(style: TerminalStyle, name: string, found: Installed, more: string, details: string[]): string[] {
  const mark = found.works
    ? paint(style, "✓", "green")
    : found.installed
      ? paint(style, "!", "red")
      : paint(style, "-", "dim");
  const state = found.works
    ? (found.version ?? "built in")
    : found.installed
      ? `${found.version ?? "installed"}, does not work`
      : "not installed";
  const width = style.width - NAME_WIDTH - 2;
  const rest = details.flatMap((detail) => wrap(detail, width)).map((line) => paint(style, line, "dim"));
  return [`${mark} ${name.padEnd(NAME_WIDTH)}${clip(state + more, width)}`, ...indent(rest, NAME_WIDTH + 2)];
}

function agentLines(agent: AgentHealth, style: TerminalStyle): string[] {
  const { installed, works, version, tested_version: tested, credentials, login, install } = agent;
  const more = installed
    ? works && tested && tested !== version
      ? ` (tested with ${tested})`
      : ""
    : install
      ? `: ${install}`
      : "";
  const ways = [...credentials, ...(login ? [`a login in ~/${login}`] : [])];
  return entry(style, agent.title, agent, more, [
    `for ${agent.supported_for.join(", ")}`,
    ...(installed && tested ? [`credentials: ${ways.join(", ") || "none found"}`] : []),
  ]);
}

function describeGit(git: GitHealth): string {
  if (git.version === null) return git.problem ?? "not installed";
  if (git.problem) return `${git.version}; ${git.problem}`;
  if (!git.repository) return `${git.version}; this is not a repository`;
  const history = !git.has_commit ? "no commit yet" : git.shallow ? "a shallow clone" : "full history";
  return `${git.version}; ${history}; ${plural(git.uncommitted_baselines.length, "uncommitted baseline")}`;
}

function describeRoot(root: RootHealth): string {
  if (!root.exists) return `${root.path} does not exist yet. '${ownCommand()} record' makes it.`;
  const foreign = root.foreign_baselines > 0 ? ` (${root.foreign_baselines} imported or from the Python tool)` : "";
  const counts = [
    plural(root.baselines, "baseline") + foreign,
    plural(root.recordings, "recording"),
    plural(root.runs, "saved run"),
  ];
  return `${root.path}: ${counts.join(", ")}`;
}
