import { ratio } from "../../compare/case-gate.js";
import type { Part } from "../../compare/parts/types.js";
import { diffAsText } from "../../compare/text-diff.js";
import { fullName } from "../../core/baseline.js";
import { formatUsd, plural } from "../../platform/text.js";
import { caseFlags, commandLine } from "../../report/command-line.js";
import {
  clip,
  commandText,
  faintLines,
  finish,
  indent,
  narrower,
  paragraphs,
  textLines,
  wrap,
} from "../../report/terminal/layout.js";
import { paint, type TerminalStyle } from "../../report/terminal/style.js";
import { textDiffLines } from "../../report/terminal/text-diff.js";
import type { Blame, LocatedPart, Mix } from "./types.js";

/** What the user typed, for the commands to type next. */
export type Given = { root: string | undefined; files: readonly string[] };

/** Renders one step of the search. Parts are numbered as in the JSON report. */
export function renderMix({ putBack, count }: Mix, parts: readonly Part[], style: TerminalStyle): string {
  const tally = paint(style, ratio(count).padStart(5), count.passed * 2 > count.trials ? "green" : "red");
  const numbers = putBack.map((part) => parts.indexOf(part) + 1).sort((a, b) => a - b);
  const ranges = numbers.flatMap((number, at) => {
    const [starts, ends] = [numbers[at - 1] !== number - 1, numbers[at + 1] !== number + 1];
    return starts ? `${at > 0 ? ", " : ""}${number}` : ends ? `-${number}` : [];
  });
  const which =
    putBack.length === parts.length ? "the whole edit" : `${putBack.length > 1 ? "parts" : "part"} ${ranges.join("")}`;
  const what =
    putBack.length === 0 ? `as it is today, with an edit of ${plural(parts.length, "part")}` : `with ${which} put back`;
  return finish(style, [`${tally} passed ${clip(what, style.width - 13)}`]);
}

export function renderBlame(result: Blame, style: TerminalStyle, given: Given): string {
  const { causes, symptom, notes, outcome, trials, cost_usd } = result;
  const found = causes.flatMap((cause) => [
    causes.length > 1 && cause.length > 1 ? [`These ${cause.length} break it only together:`] : [],
    ...cause.map((part) => partLines(part, result, style)),
  ]);
  const failure = symptom && outcome !== "passes" ? wrap(`How it fails: ${symptom}`, style.width, 4) : [];
  return finish(
    style,
    paragraphs([
      textLines({ text: headlineOf(result), strong: true }, style),
      ...found,
      [
        ...failure,
        ...wrap(explanationOf(result), style.width).filter(Boolean),
        ...notes.flatMap((note) => faintLines(note, style)),
      ],
      [`${plural(trials, "trial")}; cost ${formatUsd(cost_usd)}.`, ...nextLines(result, style, given)],
    ]),
  );
}

function headlineOf({ name, outcome, causes, parts, message }: Blame): string {
  const [who, guilty] = [fullName(name), causes.flat().length];
  if (outcome === "passes") return `${who} passes today, so there is nothing to blame`;
  if (outcome === "no_edit") return `No edit of the requests broke ${who}`;
  if (outcome !== "found") return `${message}${guilty > 0 ? ` So far, this was found to break ${who}:` : ""}`;
  if (parts.length === 1) return `The edit's only part breaks ${who}`;
  const some = `${guilty} of the edit's ${parts.length} parts`;
  if (guilty === 1) return `${some} breaks ${who}`;
  if (causes.length === 1) return `${some} break ${who}, but only together`;
  return causes.length === guilty ? `${some} each break ${who}` : `${some} break ${who}, in ${causes.length} ways`;
}

function partLines(part: LocatedPart, { parts }: Blame, style: TerminalStyle): string[] {
  const { source, label, before, after } = part;
  const state = before === undefined && !label.endsWith(")") ? ", added" : after === undefined ? ", removed" : "";
  const place = source ? `${after === undefined ? "near " : ""}${source.file}:${source.line}` : "";
  const title = clip(`Part ${parts.indexOf(part) + 1}: ${label}${state}`, style.width);
  const shown = (value: Part["before"]) =>
    value === undefined ? "" : typeof value === "object" ? value : String(value);
  const diff = textDiffLines(diffAsText(shown(before), shown(after)), narrower(style, 2), { numbered: false });
  return [title, ...indent([...(place ? [commandText(place, style)] : []), ...diff], 2)];
}

function explanationOf({ outcome, mixes, causes, parts }: Blame): string {
  const guilty = causes.flat().map(({ id }) => id);
  const passed = (ids: readonly string[]): string => {
    const mix = mixes.find(
      ({ putBack }) => putBack.length === ids.length && putBack.every(({ id }) => ids.includes(id)),
    );
    return mix ? ratio(mix.count) : "";
  };
  const today = `It passed ${passed([])} as it is today`;
  if (outcome === "passes")
    return `${today}, against the recorded world. If it fails only now and then, raise -n. If it fails live, look at its services.`;
  if (outcome === "found")
    return `${today}, and ${passed(guilty)} with only ${guilty.length > 1 ? "these parts" : "this part"} put back.`;
  if (outcome !== "no_edit") return "";
  const shown =
    parts.length === 0
      ? "sends the same requests as its baseline"
      : `${passed(parts.map(({ id }) => id))} with the whole edit put back`;
  return `${today}, and ${shown}. Look at the agent's code, its tools, its assertions, or a change at the provider.`;
}

function nextLines({ outcome, name }: Blame, style: TerminalStyle, { root, files }: Given): string[] {
  const command = (verb: string, ...more: string[]): string =>
    commandText(commandLine([verb, ...files, ...caseFlags([fullName(name)]), ...more], root), style);
  if (outcome === "found") return [`After a fix: ${command("check")}`];
  return outcome === "no_edit" || outcome === "unclear"
    ? [`To find the commit: ${command("bisect", "--good", "COMMIT")}`]
    : [];
}

export function blameAsJson({
  name,
  outcome,
  message,
  symptom,
  parts,
  causes,
  mixes,
  notes,
  trials,
  cost_usd,
}: Blame): object {
  const numbersOf = (some: readonly Part[]): number[] =>
    parts.flatMap(({ id }, at) => (some.some((part) => part.id === id) ? at + 1 : []));
  return {
    format_version: 1,
    ...name,
    outcome,
    message: message ?? null,
    symptom: symptom ?? null,
    causes: causes.map(numbersOf),
    parts: parts.map(({ kind, label, before = null, after = null, source }, at) => ({
      ...{ number: at + 1, kind, label, before, after },
      file: source?.file ?? null,
      line: source?.line ?? null,
    })),
    tested: mixes.map(({ putBack, count }) => ({ put_back: numbersOf(putBack), ...count })),
    notes,
    trials,
    cost_usd,
  };
}
