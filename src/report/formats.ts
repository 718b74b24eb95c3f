import { existsSync, lstatSync } from "node:fs";
import { extname } from "node:path";
import type { Run, RunVerdict } from "../core/run.js";
import { remove } from "../platform/files.js";
import { type CheckView, loadCheckView } from "./check-view.js";
import type { TerminalOptions } from "./terminal/index.js";
import type { TerminalStyle } from "./terminal/style.js";

/** Every report format. A format's module is loaded only when it is asked for. */
const FORMAT_TABLE = {
  terminal: { extension: ".txt", load: async () => (await import("./terminal/index.js")).renderTerminal },
  json: { extension: ".json", load: async () => (await import("./json.js")).renderJson },
  markdown: { extension: ".md", load: async () => (await import("./markdown/index.js")).renderMarkdown },
  junit: { extension: ".xml", load: async () => (await import("./junit.js")).renderJunit },
  html: { extension: ".html", load: async () => (await import("./html/index.js")).renderHtml },
};

export type Format = keyof typeof FORMAT_TABLE;
export const FORMATS = Object.keys(FORMAT_TABLE) as Format[];

/** The formats in which one finished run can be reported. */
export type Renderers = Partial<Record<Format, () => string | Promise<string>>>;

/** Analyses a saved run of one kind for `report`. `folder` is where the run is, as it is shown to people. */
export type RunView = (
  run: Run,
  options: TerminalStyle & { root: string; folder: string },
) => { renderers: Renderers; exitCode: number };

/** The format that a file's extension implies. */
export function formatOfPath(path: string): Format | undefined {
  return FORMATS.find((format) => FORMAT_TABLE[format].extension === extname(path).toLowerCase());
}

/** The reports on a run of `check`, `record` or `review`. */
export function checkRenderers(verdict: RunVerdict, options: TerminalOptions): Required<Renderers> {
  let view: CheckView | undefined;
  const render = async (format: Format): Promise<string> => {
    view ??= await loadCheckView(verdict, options);
    const draw: (view: CheckView, options: TerminalOptions) => string = await FORMAT_TABLE[format].load();
    return draw(view, options);
  };
  return Object.fromEntries(FORMATS.map((format) => [format, () => render(format)])) as Required<Renderers>;
}

/** Deletes an earlier run's reports, so that none is left standing if this run ends before it writes its own. */
export function clearReports(...paths: (string | undefined)[]): void {
  // A path may also name a pipe or a device, which must stay.
  for (const path of paths) if (path !== undefined && existsSync(path) && lstatSync(path).isFile()) remove(path);
}
