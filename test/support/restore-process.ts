// Test files share a process, so each leaves it as it found it.
import { afterAll, vi } from "vitest";
import { processWide } from "../../src/platform/process-wide.js";

const [variables, folder] = [{ ...process.env }, process.cwd()];

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in variables)) delete process.env[name];
  Object.assign(process.env, variables);
  processWide("instrumented tools", () => new Map()).clear();
  process.chdir(folder);
});
