import { statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { CaseRun, RunVerdict } from "../core/run.js";
import { readText, writeOutput } from "../platform/files.js";
import { findCaseLine } from "./case-line.js";
import { loadCheckView } from "./check-view.js";

/** GitHub drops the summary of a step that writes over 1 MiB in all. */
const STEP_SUMMARY_BYTES = 1_000_000;
const LEAST_SUMMARY_BYTES = 5000;

/** Under GitHub Actions, writes the job summary and returns the annotations to print. Elsewhere it does nothing. */
export async function reportToActions(verdict: RunVerdict, root: string | undefined): Promise<string> {
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE = "." } = process.env;
  if (GITHUB_ACTIONS !== "true") return "";
  const view = await loadCheckView(verdict, { root });
  if (GITHUB_STEP_SUMMARY) {
    const { renderMarkdown } = await import("./markdown/index.js");
    const limit = STEP_SUMMARY_BYTES - (statSync(GITHUB_STEP_SUMMARY, { throwIfNoEntry: false })?.size ?? 0);
    if (limit > LEAST_SUMMARY_BYTES)
      writeOutput(GITHUB_STEP_SUMMARY, `${renderMarkdown(view, { limit })}\n`, { append: true });
  }
  const { renderAnnotations } = await import("./annotations.js");
  // actions/checkout may have put the repository in a folder of the workspace.
  const top = await (await import("../platform/git/repository.js")).repositoryRoot().catch(() => GITHUB_WORKSPACE);
  return renderAnnotations(view, ({ file, suite_name, case_name }: CaseRun) => {
    const source = file === undefined ? undefined : readText(file);
    if (file === undefined || source === undefined) return undefined;
    return {
      file: relative(top, resolve(file)).replaceAll("\\", "/"),
      line: findCaseLine(source, suite_name, case_name),
    };
  });
}
