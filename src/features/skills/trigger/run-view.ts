import type { RunView } from "../../../report/formats.js";
import { exitCodeFor } from "../trial/run-facts.js";
import { triggerRenderers } from "./renderers.js";
import { triggerReport } from "./report.js";

const triggerView: RunView = (run, options) => {
  const report = triggerReport(run, options.folder);
  return { renderers: triggerRenderers(report, options), exitCode: exitCodeFor(report.run) ?? 0 };
};

export default triggerView;
