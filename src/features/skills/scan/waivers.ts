import { HarnessError } from "../../../platform/errors.js";
import { isObject } from "../../../platform/json.js";
import { isWithin } from "../../../platform/paths.js";
import { parseYamlFile } from "../../../platform/yaml.js";
import { type Finding, RULES } from "./findings.js";

interface Waiver {
  /** The skill's folder: its name, or the end of its path. The name in the front matter is the skill's own to choose. */
  skill: string;
  rule: string;
  reason: string;
  file?: string;
  /** Text that the finding's evidence or message must hold. */
  match?: string;
}

export interface Waivers {
  /** The real path of the file that they came from. */
  source: string;
  entries: Waiver[];
  /** The entries that have waived something so far. */
  used: Set<Waiver>;
}

const REQUIRED = ["skill", "rule", "reason"];
const KEYS = [...REQUIRED, "file", "match"];

/** `shownAs` names the file in errors. */
export function parseWaivers(text: string, source: string, shownAs: string): Waivers {
  const document = parseYamlFile(text, shownAs);
  const list = (isObject(document) && "waivers" in document ? document.waivers : document) || [];
  if (!Array.isArray(list))
    throw new HarnessError(`${shownAs} must be a list of waivers, each with skill, rule and reason.`);
  const entries = list.map((item, index) => checkWaiver(item, `${shownAs}: waiver ${index + 1}`));
  return { source, entries, used: new Set() };
}

function checkWaiver(item: unknown, where: string): Waiver {
  if (!isObject(item)) throw new HarnessError(`${where} must have the keys skill, rule and reason.`);
  const fields: Record<string, string> = {};
  for (const [key, value] of Object.entries(item)) {
    if (!KEYS.includes(key.toLowerCase()))
      throw new HarnessError(`${where} has a key '${key}'. Use: ${KEYS.join(", ")}.`);
    if (typeof value !== "string" || value.trim() === "")
      throw new HarnessError(`${where} needs some text as its '${key}'.`);
    fields[key.toLowerCase()] = value.trim();
  }
  const missing = REQUIRED.find((key) => !fields[key]);
  if (missing) throw new HarnessError(`${where} has no '${missing}'. Each needs skill, rule and reason.`);
  const rule = fields.rule?.toLowerCase() ?? "";
  if (Object.hasOwn(RULES, rule)) return { ...(fields as unknown as Waiver), rule };
  throw new HarnessError(`${where} names no rule: '${rule}'. Choose from: ${Object.keys(RULES).join(", ")}.`);
}

const tidy = (path: string): string =>
  path
    .toLowerCase()
    .replaceAll("\\", "/")
    .replace(/^(?:[.~]?\/)+|\/+$/g, "");

/** Marks the findings that a waiver covers. A file inside a skill waives nothing of that skill. */
export function applyWaivers(
  findings: Finding[],
  skill: { folder: string; real: string },
  waivers?: Waivers,
): Finding[] {
  if (!waivers || isWithin(skill.real, waivers.source)) return findings;
  const paths = [skill.folder, skill.real].map((path) => `/${tidy(path)}`);
  const own = waivers.entries.filter((waiver) => paths.some((path) => path.endsWith(`/${tidy(waiver.skill)}`)));
  return findings.map((finding) => {
    const waiver = own.find(
      ({ rule, file = finding.file, match = "" }) =>
        rule === finding.rule &&
        tidy(file) === tidy(finding.file) &&
        (finding.evidence ?? finding.message).includes(match),
    );
    if (!waiver) return finding;
    waivers.used.add(waiver);
    return { ...finding, waived: waiver.reason };
  });
}
