// Test files share a process, so each leaves it as it found it.
import { afterAll, vi } from "vitest";

const [variables, folder] = [{ ...process.env }, process.cwd()];

afterAll(() => {
  vi.useRealTimers().restoreAllMocks().unstubAllGlobals().unstubAllEnvs();
  for (const name of Object.keys(process.env)) if (!(name in variables)) delete process.env[name];
  Object.assign(process.env, variables);
  process.chdir(folder);
});
