import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { eventSplitter } from "../../../../src/agents/coding/streams/events.js";
import { skillsUsed } from "../../../../src/agents/coding/streams/skills-used.js";
import { toolCall, totalsOf } from "../../../../src/core/trace.js";
import { readTraces } from "../../../../src/features/import/read.js";
import { shellQuote } from "../../../../src/platform/text.js";
import { readStream } from "../../../support/agent-streams.js";
import { CHECKOUT } from "../../../support/project.js";

const SAVED = join(CHECKOUT, "test/fixtures/agent-streams");
const saved = readdirSync(SAVED, { recursive: true })
  .filter((file) => file.endsWith(".jsonl"))
  .map((file) => [file, readFileSync(join(SAVED, file), "utf8")]);
const lines = (...events) => events.map((event) => JSON.stringify(event)).join("\n");
const said = (content, usage) => ({
  type: "assistant",
  message: { id: "m1", model: "claude", content: [content], usage },
});

test.each(saved.filter(([file]) => file.includes("work")))("%s is known by its events alone", (file, text) => {
  const run = readStream(text);
  expect(run).toMatchObject({ agent: file.split(/[\\/]/)[0], output: "Added minus.", error: null, incomplete: false });
  expect(run.skills_used).toEqual(["add-operation"]);
  expect(totalsOf(run.llm_calls)).toMatchObject({ total_prompt_tokens: 10_000, total_completion_tokens: 100 });
  expect(run.llm_calls).toHaveLength(run.calls_summed ? 1 : 4);
});

test.each(saved)("%s reads the same with a BOM, CRLF, empty lines and stray output", (_, text) => {
  const untidy = `\uFEFF${text.replaceAll("\n", "\r\n\r\nWarning: {not json\r\n")}`;
  expect(readStream(untidy)).toEqual(readStream(text));
});

test("a stream imports the same as one JSON list, and is left out if an event in its middle is damaged", () => {
  const events = saved
    .find(([file]) => /claude-code.work/.test(file))[1]
    .trim()
    .split("\n");
  const found = (text) => readTraces([{ file: "a.json", text }]).traces[0];
  expect(found(`[${events}]`).trace).toEqual({ ...found(events.join("\n")).trace, output: "Added minus." });
  expect(found(events.with(2, events[2].slice(0, -1)).join("\n")).reason).toMatch(/line 3 is cut short/);
});

test("one message id on two lines is one model call, with the later count of tokens", () => {
  const run = readStream(
    lines(
      said({ type: "text", text: "Looking." }, { input_tokens: 5, output_tokens: 1 }),
      said(
        { type: "tool_use", id: "t", name: "Bash", input: { command: "ls" } },
        { input_tokens: 5, output_tokens: 40 },
      ),
    ),
  );
  expect(run.llm_calls).toMatchObject([{ prompt_tokens: 5, completion_tokens: 40, output_text: "Looking." }]);
  expect(run.tool_calls).toMatchObject([{ name: "Bash", kind: "shell", llm_call: 0 }]);
});

test("a result that is a success and an error is an error", () => {
  const run = readStream(lines({ type: "result", subtype: "success", is_error: true, result: "API Error: 529" }));
  expect(run).toMatchObject({ error: "ModelError: API Error: 529", output: "", llm_calls: [] });
});

test("a run that completed with an error of its own is no fault of the model", () => {
  const ending = { type: "result", subtype: "success", is_error: true, terminal_reason: "completed" };
  expect(readStream(lines({ ...ending, result: "Done.", errors: ["Refused"] })).error).toBe("AgentError: Refused");
});

test("a stream that ends with no result keeps its text, and is incomplete", () => {
  const run = readStream(`${lines(said({ type: "text", text: "Halfway" }))}\n{"type":"assis`);
  expect(run).toMatchObject({ output: "Halfway", incomplete: true, error: null });
});

test("a retry that succeeded is no error", () => {
  const retry = { type: "error", message: "Reconnecting... 1/5 (unexpected status 503)" };
  const answer = { type: "item.completed", item: { type: "agent_message", text: "Done." } };
  const run = readStream(lines({ type: "turn.started" }, retry, answer, { type: "turn.completed", usage: {} }));
  expect(run).toMatchObject({ output: "Done.", error: null });
});

test("Claude Code's tokens include those of subagents, which its result's usage leaves out", () => {
  const usage = { input_tokens: 10, output_tokens: 2 };
  const model_usage_since_last_result = {
    main: { inputTokens: 10, outputTokens: 2 },
    small: { inputTokens: 20, cacheReadInputTokens: 5, outputTokens: 3 },
  };
  const result = { type: "result", subtype: "success", usage, model_usage_since_last_result };
  expect(readStream(lines(said({ type: "text", text: "Done." }, usage), result)).llm_calls).toMatchObject([
    { prompt_tokens: 35, cached_tokens: 5, completion_tokens: 5 },
  ]);
});

test("tokens that a server didn't report are unknown, and not free", () => {
  const ending = { type: "turn.completed", usage: { input_tokens: 0, output_tokens: 0 } };
  expect(readStream(lines(ending)).llm_calls).toMatchObject([{ prompt_tokens: null, completion_tokens: null }]);
});

describe("OpenCode", () => {
  const event = (type, part = {}) => ({ type, sessionID: "s", part });
  const step = (reason, ...middle) => [event("step_start"), ...middle, event("step_finish", { reason })];

  test("has not failed when it compacts a context that overflowed, and its words to itself are no answer", () => {
    const overflow = { type: "error", sessionID: "s", error: { name: "ContextOverflowError" } };
    const events = [
      ...[overflow, ...step("stop", event("text", { text: "A summary." }))],
      ...[event("text", { text: "Continue.", synthetic: true }), ...step("stop", event("text", { text: "Done." }))],
    ];
    expect(readStream(lines(...events))).toMatchObject({ output: "Done.", error: null, incomplete: false });
    expect(readStream(lines(overflow)).error).toBe("AgentError: ContextOverflowError");
  });

  test("leaves out its subagents' calls, so the step that ran one has unknown tokens and cost", () => {
    const finish = event("step_finish", { tokens: { input: 10, output: 1 }, cost: 0.5 });
    const events = ["task", "bash"].flatMap((tool) => [event("step_start"), event("tool_use", { tool }), finish]);
    expect(readStream(lines(...events)).llm_calls).toMatchObject([
      { prompt_tokens: null, completion_tokens: null, cost_usd: null },
      { prompt_tokens: 10, completion_tokens: 1, cost_usd: 0.5 },
    ]);
  });

  test("is not done after a step that called a tool, or whose reason is unknown", () => {
    for (const events of [step("stop", event("tool_use", { tool: "bash" })), step("unknown")]) {
      expect(readStream(lines(...events)).incomplete).toBe(true);
    }
  });
});

test("Pi's compaction is a model call", () => {
  const compaction = { type: "compaction_end", result: { usage: { input: 900, cacheRead: 100, output: 10 } } };
  expect(readStream(lines({ type: "agent_start" }, compaction)).llm_calls).toMatchObject([{ prompt_tokens: 1000 }]);
});

test("Gemini CLI's failure has the words of the error before its result", () => {
  const blocked = { type: "error", severity: "error", message: "The response was blocked." };
  const run = readStream(lines({ type: "init", session_id: "s" }, blocked, { type: "result", status: "error" }));
  expect(run.error).toContain("The response was blocked.");
});

describe("Codex's log", () => {
  const notice = (type, more) => ({ type: "event_msg", payload: { type, ...more } });
  const item = (payload) => ({ type: "response_item", payload });
  const turn = (message, text, ...more) => [
    ...[notice("task_started"), notice("user_message", { message }), ...more],
    item({ type: "message", role: "assistant", content: [{ text }] }),
    notice("token_count", { info: { last_token_usage: { input_tokens: 1 } } }),
    notice("task_complete"),
  ];

  test("shows a turn that failed", () => {
    const failed = notice("task_complete", { error: { message: "unexpected status 503" } });
    expect(readStream(lines(failed)).error).toBe("ModelError: unexpected status 503");
    expect(readStream(lines(failed, ...turn("Again", "Done."))).error).toBeNull();
  });

  test("has searches, and the shell tool by its other name", () => {
    const shell = item({ type: "function_call", name: "shell_command", arguments: '{"command":"ls"}' });
    const search = item({ type: "web_search_call", action: { type: "search", query: "minus" } });
    expect(readStream(lines(...turn("Go", "Done.", shell, search))).tool_calls).toMatchObject([
      { kind: "shell", arguments: { command: "ls" } },
      { name: "web_search", arguments: { query: "minus" } },
    ]);
  });

  test("of several prompts is imported as a conversation, without a last one that got no answer", () => {
    const text = lines(...turn("First", "One."), ...turn("Second", "Two."), notice("user_message", { message: "Bye" }));
    expect(readTraces([{ file: "a.jsonl", text }]).traces[0].trace.turns).toEqual([
      { input: "First", output: "One.", llm_calls: 1, tool_calls: 0 },
      { input: "Second", output: "Two.", llm_calls: 2, tool_calls: 0 },
    ]);
  });
});

test("any command that Codex quoted for its shell comes back as it was", () => {
  const property = fc.property(fc.string({ unit: fc.constantFrom(..."a '\"\\$`\n") }), (command) => {
    const item = { type: "command_execution", command: `/bin/bash -lc ${shellQuote(command)}` };
    expect(readStream(lines({ type: "item.completed", item })).tool_calls[0].arguments).toEqual({ command });
  });
  fc.assert(property, { seed: 6, numRuns: 300 });
});

test("Codex's commands come out of their shell wrapper as the model wrote them", () => {
  const commandOf = (command) =>
    readStream(lines({ type: "item.completed", item: { type: "command_execution", command } })).tool_calls[0].arguments
      .command;
  expect(commandOf("/bin/bash -lc ls")).toBe("ls");
  const pwsh = String.raw`"C:\\Program Files\\PowerShell\\7\\pwsh.exe"`;
  expect(commandOf(`${pwsh} -NoProfile -Command 'Get-Content a.md'`)).toBe("Get-Content a.md");
  expect(commandOf(`/bin/zsh -lc "echo 'a' \\"b\\" "'$HOME'`)).toBe(`echo 'a' "b" $HOME`);
});

test.each(["", "plain text", '{"resourceSpans":[]}', '[{"role":"user","content":"hi"}]', '{"type":"message"}'])(
  "%j is no agent's stream",
  (text) => expect(readStream(text)).toBeUndefined(),
);

test.each([
  ["cat .agents/skills/a/SKILL.md", ["a"]],
  ["ls && sed -n '1,200p' \"/w/.codex/skills/group/my skill/SKILL.md\" | head", ["my skill"]],
  ["cd .agents/skills/a; cat SKILL.md", ["a"]],
  ["echo .agents/skills/a/SKILL.md", []],
  ["echo 'first; cat .agents/skills/a/SKILL.md'", []],
  ["cat > notes <<END\ncat .agents/skills/a/SKILL.md\nEND", []],
  ["Get-Content .agents\\skills\\a\\SKILL.md", ["a"]],
  ["ls .agents/skills/a/SKILL.md", []],
  ["cat > .agents/skills/a/SKILL.md", []],
  ["sed -i s/x/y/ .agents/skills/a/SKILL.md", []],
  ["cat .agents/skills/a/scripts/run.sh docs/SKILL.md", []],
])("the command %s loads the skills %j", (command, skills) => {
  expect(skillsUsed([toolCall({ name: "bash", kind: "shell", arguments: { command }, result: "" })])).toEqual(skills);
});

test("a skill that failed to load, or has not yet, is not used", () => {
  const asked = { name: "Skill", arguments: { skill: "a" } };
  expect(skillsUsed([toolCall(asked), toolCall({ ...asked, result: "Unknown", error: "ToolError: Unknown" })])).toEqual(
    [],
  );
});

test("a stream gives the same events wherever its chunks end", () => {
  const text = saved.map(([, stream]) => stream).join("");
  const whole = text
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  const property = fc.property(fc.integer({ min: 1, max: 5000 }), (size) => {
    const events = [];
    const feed = eventSplitter((event) => events.push(event));
    for (let at = 0; at < text.length; at += size) feed(text.slice(at, at + size));
    expect(events).toEqual(whole);
  });
  fc.assert(property, { seed: 6, numRuns: 15 });
});

test("no value in any place of an event makes a reader throw, or gives a figure that is no amount", () => {
  const odd = fc.oneof(fc.constantFrom(null, -1, 1e308, "constructor", [], {}, [null]), fc.jsonValue({ maxDepth: 1 }));
  const property = fc.property(
    fc.constantFrom(...saved),
    fc.integer({ min: 2, max: 60 }),
    odd,
    ([, text], every, value) => {
      let seen = 0;
      const damage = (key, item) => (key !== "" && ++seen % every === 0 ? value : item);
      const run = readStream(
        lines(
          ...text
            .trim()
            .split("\n")
            .map((line) => JSON.parse(line, damage)),
        ),
      );
      for (const call of run?.llm_calls ?? []) {
        for (const figure of [call.prompt_tokens, call.completion_tokens, call.cost_usd, call.latency_ms]) {
          expect(figure === null || (Number.isFinite(figure) && figure >= 0)).toBe(true);
        }
      }
    },
  );
  fc.assert(property, { seed: 6, numRuns: 500 });
});
