import { computeVerdict } from "../../compare/verdict.js";
import { checkRenderers, type RunView } from "../../report/formats.js";
import { probeOutcome } from "./outcome.js";
import { probeRenderers } from "./renderers.js";
import { savedResultOf } from "./saved-results.js";

/** `probe report` has the scores as JSON. Here JSON and JUnit are a check's, as is the page if it has a diff. */
export const runView: RunView = (run, options) => {
  const verdict = computeVerdict(run);
  const outcome = probeOutcome(verdict);
  // Advice is asked for after the run, so only the scenario's saved result has it.
  const results = outcome.results.map((result) => {
    const saved = savedResultOf(options.root, result);
    return saved?.run_id === run.id ? saved : result;
  });
  const { terminal, markdown, html } = probeRenderers({ ...outcome, results }, options);
  const hasDiff = run.cases.some(({ baseline }) => baseline);
  const renderers = {
    ...checkRenderers({ ...verdict, exit_code: outcome.exit_code }, options),
    terminal,
    markdown,
    ...(!hasDiff && { html }),
  };
  return { renderers, exitCode: outcome.exit_code };
};
