import { FORMAT_VERSION } from "../../../core/baseline.js";
import type { Trial } from "../../../core/run.js";
import { escapeTerminal } from "../../../report/escape/terminal.js";
import { indent } from "../../../report/terminal/layout.js";
import { renderTranscript } from "../../../report/transcript.js";

/** For `--verbose`, shows every message, command and result of a run, and what the agent printed besides. */
export function probeTrace({ index, trace, grades, logs }: Trial): string {
  const verdicts = grades
    .filter(({ relative }) => !relative)
    .map(({ id, name, status }) => ({ id, name, passed: status === "pass" || (status === "fail" ? false : null) }));
  const text = renderTranscript({ trace, verdicts, format_version: FORMAT_VERSION, judgements: [], unknown: {} });
  const log = logs.trim() === "" ? "" : `\nlog\n${indent(escapeTerminal(logs.trim()).split("\n"), 4).join("\n")}\n`;
  return `── run ${index + 1} ──\n${text}${log}\n`;
}
