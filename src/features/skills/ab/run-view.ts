import type { RunView } from "../../../report/formats.js";
import { abRenderers } from "./renderers.js";
import { abExitCode, abReport } from "./report.js";

const abView: RunView = (run, options) => {
  const report = abReport(run, options.folder);
  return { renderers: abRenderers(report, options), exitCode: abExitCode(report) };
};

export default abView;
