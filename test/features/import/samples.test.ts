import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { importTraces } from "../../../src/features/import/import-traces.js";
import { diskBaselines } from "../../../src/store/baselines.js";
import { scratchDir } from "../../support/project.js";
import { describeShared } from "../../support/shared.js";
import { expandedBaseline } from "../../support/stored.js";

const readJson = (...path) => JSON.parse(readFileSync(join(...path), "utf8"));
const sum = (calls, key) => calls.reduce((total, call) => total + (call[key] ?? 0), 0);

/** The baseline files that an import writes. */
async function imported(...files) {
  const root = scratchDir();
  await importTraces({ root, files, suite: "s", output: join(root, "suite.ts") });
  return diskBaselines(root)
    .files()
    .map((file) => expandedBaseline(join(root, "baselines", file)));
}

describeShared("real OTLP and ATIF traces", "traces", (dir) => {
  test.each(Object.entries(readJson(dir, "expected.json")))(
    "%s has its calls and tokens",
    async (file, { finalMetrics: _, ...wanted }) => {
      const baselines = await imported(join(dir, file));
      expect(
        baselines.map((baseline) => ({
          modelCalls: baseline.llm_calls.length,
          toolCalls: baseline.tool_calls.map(({ name }) => name),
          inputTokens: baseline.total_prompt_tokens,
          outputTokens: baseline.total_completion_tokens,
          cachedInputTokens: sum(baseline.llm_calls, "cached_tokens"),
        })),
      ).toEqual([wanted]);
      expect(baselines[0]).toMatchObject({ input: expect.any(String), output: expect.any(String), error: null });
    },
  );

  test("a run in two files is one baseline", async () => {
    expect(await imported(join(dir, "atif/terminus-2"))).toMatchObject([
      { total_prompt_tokens: 6502, total_completion_tokens: 690 },
    ]);
  });
});

describeShared("real conversations", "trajectories", (dir) => {
  test("all 52 keep their 618 model calls and 333 tool calls, each with its own result", async () => {
    const baselines = await imported(join(dir, "airline"));
    expect(
      [baselines, baselines.flatMap((one) => one.llm_calls), baselines.flatMap((one) => one.tool_calls)].map(
        (list) => list.length,
      ),
    ).toEqual([52, 618, 333]);
    expect(JSON.stringify(baselines)).not.toContain("<secret>");
    for (const { case_name, tool_calls } of baselines) {
      const results = readJson(dir, "airline", `${case_name}.json`).filter(({ role }) => role === "tool");
      expect(tool_calls.map(({ name, result }) => [name, result])).toEqual(
        results.map(({ name, content }) => [name, content]),
      );
    }
  });
});

describeShared("real agents' streams", "agent-streams", (dir) => {
  test.each(Object.entries(readJson(dir, "expected.json")))(
    "%s has the server's tokens, or is a refused login",
    async (file, wanted) => {
      if (wanted.modelCalls === 0) return expect(imported(join(dir, file))).rejects.toThrow(/could not log in/);
      const [baseline] = await imported(join(dir, file));
      expect([baseline.total_prompt_tokens, baseline.total_completion_tokens]).toEqual([
        wanted.tokens.prompt,
        wanted.tokens.output,
      ]);
      // Codex's stream has other names for its tools than the model used.
      if (!file.startsWith("codex/"))
        expect(baseline.tool_calls.map(({ name }) => name)).toEqual(wanted.toolCalls.map(({ name }) => name));
    },
  );
});
