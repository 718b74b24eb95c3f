import { existsSync, lstatSync, statSync } from "node:fs";
import { relative, resolve } from "node:path";
import type { CaseRun, RunVerdict } from "../core/run.js";
import { readText, remove, writeOutput } from "../platform/files.js";
import { printableJson } from "./escape/json.js";

export const FILE_FORMATS = ["json", "markdown", "junit", "html"] as const;
export type FileFormat = (typeof FILE_FORMATS)[number];

/** GitHub drops the summary of a step that writes over 1 MiB in all. */
const STEP_SUMMARY_BYTES = 1_000_000;
const LEAST_SUMMARY_BYTES = 5000;

export async function renderReport(verdict: RunVerdict, format: FileFormat, root: string | undefined): Promise<string> {
  switch (format) {
    case "json":
      return printableJson(await (await import("./json.js")).jsonReport(verdict));
    case "markdown":
      return (await import("./markdown/index.js")).renderMarkdown(verdict, { root });
    case "junit":
      return (await import("./junit.js")).renderJunit(verdict);
    case "html":
      return (await import("./html/index.js")).renderHtml(verdict, { root });
  }
}

export function clearReport(path: string): void {
  // It may also be a pipe or a device.
  if (existsSync(path) && lstatSync(path).isFile()) remove(path);
}

export function saveReport(path: string, text: string): void {
  writeOutput(path, text);
}

/** Under GitHub Actions, writes the job summary and returns the annotations to print. Elsewhere it does nothing. */
export async function reportToActions(verdict: RunVerdict, root: string | undefined): Promise<string> {
  const { GITHUB_ACTIONS, GITHUB_STEP_SUMMARY, GITHUB_WORKSPACE = "." } = process.env;
  if (GITHUB_ACTIONS !== "true") return "";
  if (GITHUB_STEP_SUMMARY) {
    const { renderMarkdown } = await import("./markdown/index.js");
    const limit = STEP_SUMMARY_BYTES - (statSync(GITHUB_STEP_SUMMARY, { throwIfNoEntry: false })?.size ?? 0);
    if (limit > LEAST_SUMMARY_BYTES)
      writeOutput(GITHUB_STEP_SUMMARY, `${renderMarkdown(verdict, { limit, root })}\n`, { append: true });
  }
  const { findCaseLine, renderAnnotations } = await import("./annotations.js");
  // actions/checkout may have put the repository in a folder of the workspace.
  const top = await (await import("../platform/git/repository.js")).repositoryRoot().catch(() => GITHUB_WORKSPACE);
  return renderAnnotations(verdict, ({ file, suite_name, case_name }: CaseRun) => {
    const source = file === undefined ? undefined : readText(file);
    if (file === undefined || source === undefined) return undefined;
    return {
      file: relative(top, resolve(file)).replaceAll("\\", "/"),
      line: findCaseLine(source, suite_name, case_name),
    };
  });
}
