import { createHash } from "node:crypto";
import { basename, dirname, extname, relative } from "node:path";
import { hasEnvName } from "../../../../agents/coding/inputs/env-files.js";
import { scalarText } from "../../../../agents/coding/skill-file.js";
import { parseFrontMatter } from "../../../../platform/front-matter.js";
import { groupBy } from "../../../../platform/group-by.js";
import { asText, sha256 } from "../../../../platform/json.js";
import { displayPath, isWithin } from "../../../../platform/paths.js";
import { lineAt } from "../../../../platform/text.js";
import { NO_TAX } from "../changes.js";
import { type Disk, realPathOn } from "../disk.js";
import type { FoundSkill } from "../find.js";
import type { Finding } from "../findings.js";
import { estimateTokens, type Tax, textFiles } from "../inspect.js";
import { findSecurityFlags, withinLimit } from "../security.js";
import type { TokenCounter } from "../tokens.js";
import type { FoundFile, Origin, Plugin } from "./collector.js";
import { namedFiles, type PluginFiles } from "./named-documents.js";
import type { FileKind } from "./places.js";
import { isInPartFolder } from "./plugins.js";
import { readSettings, type Settings } from "./settings.js";

/** A scan keeps only this of a file that is no part of a skill. */
export interface ScannedFile extends Pick<Settings, "hooks" | "servers"> {
  kind: FileKind;
  name: string;
  path: string;
  real: string;
  /** Its findings' paths start from this folder, which is its plugin's or its own. */
  folder: string;
  plugin: Plugin | undefined;
  scope: string | undefined;
  /** This maps each agent that loads the file to the tokens that it puts into every request. */
  alwaysByAgent: Map<string, number>;
  tokens: Tax;
  digest: string;
  findings: Finding[];
}

export function inspectAgentFiles(
  disk: Disk,
  found: readonly FoundFile[],
  skills: readonly FoundSkill[],
  count: TokenCounter,
): ScannedFile[] {
  const files = found.map((file) => inspectFile(disk, file, count));
  const flagged = files.filter(({ kind, findings }) => kind === "document" && findings.length > 0);
  for (const [folder, documents] of groupBy(flagged, (file) => file.folder)) {
    const named = namedFiles(disk, folder, documents[0].plugin?.entries ?? [], filesOf(disk, folder, files, skills));
    for (const file of documents) if (!named.has(file.real)) file.findings = file.findings.map(lowered);
  }
  return files;
}

function filesOf(
  disk: Disk,
  folder: string,
  files: readonly ScannedFile[],
  skills: readonly FoundSkill[],
): PluginFiles {
  const top = realPathOn(disk, folder);
  const inside = files.filter(({ real }) => isWithin(top, real));
  // The AGENTS.md of a plugin's repository is for its developers, and is no part of what a user installs.
  const isPart = ({ kind, plugin, path }: ScannedFile): boolean =>
    plugin !== undefined && kind !== "document" && (kind !== "resource" || isInPartFolder(folder, path));
  const inSkills = skills.flatMap(({ contents }) => [...contents.files.values()]).filter((path) => isWithin(top, path));
  const paths = (isKept: (file: ScannedFile) => boolean): string[] => inside.filter(isKept).map(({ real }) => real);
  return {
    parts: [...paths(isPart), ...inSkills],
    resources: paths((file) => !isPart(file) && file.kind !== "document"),
    documents: paths(({ kind }) => kind === "document"),
  };
}

function lowered(finding: Finding): Finding {
  if (finding.rule === "hidden-text" || finding.severity === "low") return finding;
  return { ...finding, severity: "low", message: `${finding.message}, in a file that no part of the plugin names` };
}

function inspectFile(
  disk: Disk,
  { path, real, kind, origins, problem, isInSkill }: FoundFile,
  count: TokenCounter,
): ScannedFile {
  const [{ plugin, scope }] = origins;
  const folder = plugin?.folder ?? dirname(path);
  const file = relative(folder, path).replaceAll("\\", "/");
  const findings: Finding[] = problem ? [{ ...problem, file }] : [];
  const hash = createHash("sha1");
  const [content] = problem ? [] : textFiles(disk, { files: new Map([[file, real]]), findings: [] }, hash, findings);
  const { text = "", unreadBytes = 0 } = content ?? {};
  const settings = kind === "settings" ? readSettings(path, text) : undefined;
  const flags = settings?.values ? flagsInValues(file, text, settings.values) : flagsInText(file, text, kind);
  findings.push(...(hasEnvName(real) ? flags.map(({ evidence: _, ...flag }) => flag) : flags));

  const costOf = costs(path, text, kind, (part) => estimateTokens(part, unreadBytes, count));
  const alwaysByAgent = new Map<string, number>();
  for (const origin of origins) {
    const agent = origin.scope && origin.places?.agent;
    if (agent) alwaysByAgent.set(agent, Math.max(alwaysByAgent.get(agent) ?? 0, costOf(origin).always));
  }
  // A slice of a string keeps the whole string alive, and a clone doesn't.
  return structuredClone({
    ...{ kind, path, real, folder, plugin, scope, alwaysByAgent },
    findings: isInSkill ? [] : findings,
    name: plugin?.name ?? displayPath(path),
    tokens: origins.map(costOf).reduce((most, tax) => (tax.always > most.always ? tax : most)),
    hooks: settings?.hooks ?? [],
    servers: settings?.servers ?? [],
    // An agent rewrites other parts of its settings as it runs.
    digest: settings?.values ? sha256(JSON.stringify(settings)) : hash.digest("hex"),
  });
}

function flagsInText(file: string, text: string, kind: FileKind): Finding[] {
  const isPrompt = kind === "instructions" || kind === "command" || kind === "subagent";
  // A prompt is prose, whatever its file is called.
  const flags = findSecurityFlags(isPrompt ? "prompt.md" : file, text);
  const { fields, frontMatter } = parseFrontMatter(isPrompt ? text : "");
  // Front matter may hold hooks, and YAML escapes can put text there that the file doesn't show.
  const hidden = frontMatter?.includes("\\")
    ? Object.values(fields).flatMap((value) => findSecurityFlags("prompt.md", asText(value)))
    : [];
  const isNew = (flag: Finding): boolean =>
    !flags.some(({ rule, severity }) => rule === flag.rule && severity === flag.severity);
  return [...flags, ...hidden.filter(isNew)].map((flag) => ({ ...flag, file }));
}

/** Each value is searched alone and unescaped, as live code. Its line is where the file spells it, or else the first. */
function flagsInValues(file: string, text: string, values: NonNullable<Settings["values"]>): Finding[] {
  const all = values.flatMap(({ value, written }) =>
    findSecurityFlags(file, value).map((flag) => ({ ...flag, written })),
  );
  return withinLimit(all).map(({ written, ...flag }: Finding & { written?: string }) => ({
    ...flag,
    line: lineAt(text, Math.max(0, text.indexOf(JSON.stringify(written ?? "")))),
  }));
}

/** Returns the file's cost to an agent that reaches it in a given way. */
function costs(path: string, text: string, kind: FileKind, count: TokenCounter): (origin: Origin) => Tax {
  if (kind === "resource") {
    const tax = { ...NO_TAX, resources: count(text) };
    return () => tax;
  }
  if (kind === "settings" || kind === "script" || kind === "document") return () => NO_TAX;
  const { fields, body } = parseFrontMatter(text);
  const whole = count(body);
  const isSet = (key: string): boolean => scalarText(fields[key]).toLowerCase() === "true";
  if (kind === "instructions") {
    const hasPattern = fields.paths != null || (fields.applyTo != null && fields.applyTo !== "**");
    const waits = path.endsWith(".mdc") ? !isSet("alwaysApply") : hasPattern;
    return ({ isNested }) => ({ ...NO_TAX, [waits || isNested ? "activation" : "always"]: whole });
  }
  const name = scalarText(fields.name) || basename(path, extname(path));
  const description = scalarText(fields.description) || (kind === "command" ? /\S.*/.exec(body)?.[0] : "");
  const listing =
    path.endsWith(".md") && description && !isSet("disable-model-invocation") ? count(`${name}: ${description}`) : 0;
  return ({ places, isNested }) => {
    const isListed = !isNested && (kind === "subagent" || !places || places.listsCommands);
    return { ...NO_TAX, always: isListed ? listing : 0, activation: whole };
  };
}
