import { processWide } from "../platform/process-wide.js";

/** These are the files that `casesFrom` has read. A suite's module is loaded once, however many runs use it. */
export const dataFiles: Set<string> = processWide("dataFiles", () => new Set());
