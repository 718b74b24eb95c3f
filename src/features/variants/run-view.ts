import type { RunView } from "../../report/formats.js";
import { variantsRenderers } from "./renderers.js";
import { summarizeVariants } from "./summary.js";

const compareView: RunView = (run, options) => {
  const report = summarizeVariants(run);
  return { renderers: variantsRenderers(report, options), exitCode: report.exit_code };
};

export default compareView;
