import { readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { totalsOf } from "../../../../src/core/trace.js";
import { readStream } from "../../../support/agent-streams.js";
import { describeShared } from "../../../support/shared.js";

describeShared("the streams of real agents", "agent-streams", (dir) => {
  const read = (file) => readStream(readFileSync(join(dir, file), "utf8"));
  const served = Object.entries(JSON.parse(readFileSync(join(dir, "expected.json"), "utf8")));
  const scenario = (pattern) => served.map(([file]) => file).filter((file) => pattern.test(file));

  test.each(served)("%s has the tokens, calls and answer that the server sent", (file, server) => {
    const run = read(file);
    expect(run.agent).toBe(file.split("/")[0].replace("-0.74", ""));
    expect(run.incomplete).toBe(false);
    expect(totalsOf(run.llm_calls)).toMatchObject({
      total_prompt_tokens: server.tokens.prompt,
      total_completion_tokens: server.tokens.output,
    });
    expect(run.llm_calls.reduce((sum, call) => sum + (call.cached_tokens ?? 0), 0)).toBe(server.tokens.cached);
    expect(run.llm_calls).toHaveLength(run.calls_summed ? 1 : server.modelCalls);
    expect(run.output).toBe(server.finalText ?? "");
    if (run.agent !== "codex") {
      expect(run.tool_calls).toMatchObject(server.toolCalls.map(({ name, input }) => ({ name, arguments: input })));
    }
  });

  test.each(scenario(/skill-shell-edit|partial|code-mode/))("%s shows the skill and the kinds of tool", (file) => {
    const run = read(file);
    expect(run).toMatchObject({ skills_used: ["add-operation"], error: null });
    expect(run.tool_calls[1]).toMatchObject({ kind: "shell", arguments: { command: "echo hello" }, error: null });
    expect(run.tool_calls.slice(3).map((call) => call.kind)).toEqual(["edit", "write"]);
  });

  test.each(scenario(/unauthorized/))("%s is a refused login", (file) => {
    expect(read(file).error).toMatch(/^AuthenticationError: .*401/);
  });

  test.each([...scenario(/^(claude-code|pi|opencode).failing/), "codex/failing-tool.session.jsonl"])(
    "%s has the exit code and the failed edit",
    (file) => {
      const run = read(file);
      expect(run.llm_calls.map((call) => call.prompt_tokens)).toEqual([1000, 2000, 3000]);
      expect(run.tool_calls).toMatchObject([
        { kind: "shell", error: "ToolError: exit code 129", result: expect.stringMatching(/^error: unknown option/) },
        { kind: "edit", error: expect.stringMatching(/^ToolError: .*(not found|find)/), llm_call: 1 },
      ]);
    },
  );

  test.each(scenario(/^(claude-code|gemini).max-turns/))("%s reached its limit", (file) => {
    expect(read(file).error).toMatch(/^MaxTurnsError/);
  });

  test("Claude Code's calls have their own output tokens, and their costs add up to its total", () => {
    const { llm_calls: calls } = read("claude-code/partial-messages.jsonl");
    expect(calls.map((call) => call.completion_tokens)).toEqual([10, 20, 30, 40, 50, 60]);
    expect(totalsOf(calls).total_cost_usd).toBe(0.002016);
  });
});
