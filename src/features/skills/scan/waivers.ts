import * as v from "valibot";
import { HarnessError } from "../../../platform/errors.js";
import { isObject } from "../../../platform/json.js";
import { isWithin } from "../../../platform/paths.js";
import { NOT_BLANK, oneOf, optionsOf, validate } from "../../../platform/schema.js";
import { parseYamlFile } from "../../../platform/yaml.js";
import { strayList, strayListAdvice } from "../../../platform/yaml-losses.js";
import { type Finding, RULES } from "./findings.js";

const WORDS = v.pipe(NOT_BLANK, v.trim());
const WAIVER = optionsOf(
  {
    file: WORDS,
    /** Text that the finding's evidence or message must hold. */
    match: WORDS,
  },
  {
    /** The skill's folder: its name, or the end of its path. The name in the front matter is not trusted. */
    skill: WORDS,
    rule: v.pipe(WORDS, v.toLowerCase(), oneOf(Object.keys(RULES)) as v.GenericSchema<string>),
    reason: WORDS,
  },
);
type Waiver = v.InferOutput<typeof WAIVER>;

export interface Waivers {
  /** This is the real path of the waivers file. */
  source: string;
  entries: Waiver[];
  /** These entries have waived something so far. */
  used: Set<Waiver>;
}

/** `shownAs` names the file in errors. */
export function parseWaivers(text: string, source: string, shownAs: string): Waivers {
  const document = parseYamlFile(text, shownAs);
  const list = (isObject(document) && "waivers" in document ? document.waivers : document) || [];
  if (!Array.isArray(list))
    throw new HarnessError(`${shownAs} must be a list of waivers, each with skill, rule and reason.`);
  const stray = isObject(document) && strayList(document, ["waivers"]);
  if (stray) throw new HarnessError(`${shownAs}: ${strayListAdvice(stray, "'waivers'")}.`);
  const entries = list.map((item, index) => checkWaiver(item, `${shownAs}: waiver ${index + 1}`));
  return { source, entries, used: new Set() };
}

function checkWaiver(item: unknown, place: string): Waiver {
  const entries = isObject(item) && Object.entries(item).map(([key, value]) => [key.toLowerCase(), value]);
  return validate(WAIVER, entries ? Object.fromEntries(entries) : item, { place });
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
