// All that the page can ask for. Only a POST changes anything.
import * as v from "valibot";
import { HarnessError } from "../../platform/errors.js";
import { displayPath } from "../../platform/paths.js";
import { listOf, NOT_BLANK, oneOf, TEXT, validate } from "../../platform/schema.js";
import { REPORT_STYLES } from "../../report/html/index.js";
import { renderPage } from "../../report/html/page.js";
import { readRun } from "../../store/runs.js";
import { type Decided, RERUN_MODES, type State } from "./api-types.js";
import { caseHistory } from "./case-history.js";
import { comparisonPage } from "./comparison.js";
import { reject } from "./decide.js";
import { type Project, printedJson } from "./project.js";
import { planRerun, rerun } from "./rerun.js";
import { runPages } from "./run-page.js";
import { RunSummaries } from "./run-summaries.js";
import { folderOfRun, listedRuns, revisionOf } from "./saved-runs.js";
import type { Route, Routes } from "./server.js";
import { suiteHealth } from "./suite-health.js";

const RUN = { run: TEXT };
const CASE_OF_RUN = { ...RUN, name: TEXT };
const DECISION = { ...RUN, stamp: TEXT, cases: listOf(v.object({ name: TEXT, stamp: TEXT })) };

export function routesOf(project: Project): Routes {
  const { root, runViews, cli } = project;
  const summaries = new RunSummaries(root);
  const runPage = runPages(root, (id, viewed) => summaries.note(id, viewed));
  // Decisions take turns, so that each is checked against what the one before it left.
  let last: Promise<unknown> = Promise.resolve();
  const inTurn = (decide: () => Promise<Decided>): Promise<Decided> => (last = last.then(decide, decide));
  const state = (run: string): State => {
    const runs = listedRuns(root, Object.keys(runViews));
    return { runs, revision: revisionOf(root, run || runs.find(({ is_check }) => is_check)?.id) };
  };
  const routes: Record<string, Route> = {
    "GET ": appPage,
    "GET state": taking(RUN, ({ run }) => state(run)),
    "GET run": taking(RUN, ({ run }) => runPage(run)),
    "GET summary": taking(RUN, async ({ run }) => (await summaries.of(run)).run),
    "GET report": taking(RUN, ({ run }) => ownReport(project, run)),
    "GET comparison": taking({ from: NOT_BLANK, to: NOT_BLANK }, ({ from, to }) => comparisonPage(root, from, to)),
    "GET history": taking({ suite_name: TEXT, case_name: TEXT }, (name) => caseHistory(project, summaries, name)),
    "GET health": (_, signal) => suiteHealth(project, signal),
    "GET rerun": taking(CASE_OF_RUN, (which) => planRerun(root, which)),
    "POST rerun": taking({ ...CASE_OF_RUN, mode: oneOf(RERUN_MODES) }, (how, signal) => rerun(project, how, signal)),
    "POST reject": taking(DECISION, (decision) => inTurn(() => reject(root, decision))),
    "POST accept": taking({ ...DECISION, reason: NOT_BLANK }, (decision) =>
      inTurn(async () => printedJson(await cli(["ui", "--accept-shown"], { input: JSON.stringify(decision) }))),
    ),
  };
  return new Map(Object.entries(routes));
}

function taking<Entries extends v.ObjectEntries>(
  entries: Entries,
  route: (input: v.InferOutput<v.ObjectSchema<Entries, undefined>>, signal: AbortSignal) => ReturnType<Route>,
): Route {
  return (input, signal) => route(validate(v.object(entries), input, { place: "the request" }), signal);
}

function appPage(): string {
  return renderPage({
    title: "agentprdiff",
    body: '<div id="app"></div>',
    styles: [...REPORT_STYLES, "ui.css", "health.css"],
    script: "ui.js",
    isServed: true,
  });
}

/** A run of `compare`, a probe or a skill trial is drawn as `report` draws it. */
async function ownReport({ root, runViews }: Project, id: string): Promise<string> {
  const folder = folderOfRun(root, id);
  const run = readRun(folder);
  const view = Object.hasOwn(runViews, run.kind) ? await runViews[run.kind]?.() : undefined;
  const render = view?.runView(run, { color: false, width: 100, root, folder: displayPath(folder) }).renderers.html;
  if (render) return render();
  throw new HarnessError(`a run of ${run.kind} has no report of its own.`);
}
