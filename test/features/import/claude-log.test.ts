import { expect, test } from "vitest";
import { readFiles } from "../../../src/features/import/files.js";
import { project } from "../../support/project.js";
import { lines, reasonsOf, traceIn } from "../../support/read-traces.js";
import { answers, at, CLAUDE_SESSION, CLAUDE_SUBAGENT, claudeLog, gets, uses } from "../../support/trace-exports.js";

const logOf = (...entries) => lines(claudeLog(entries));
const turnsOf = (log) => traceIn(log).turns.map(({ input, output }) => [input, output]);

const inSubagent = { agent: "Explore", parent: "tool_calls.0" };
const TREE = {
  ...{ format: "claude-code", input: "Find the bug", output: "It is in line 3.", error: null, notes: [] },
  ...{ total_prompt_tokens: 40, total_completion_tokens: 8, total_latency_ms: 7000 },
  llm_calls: [{ start_ms: 0 }, { ...inSubagent, start_ms: 2000 }, inSubagent, { start_ms: 6000, latency_ms: 1000 }],
  tool_calls: [
    { name: "Agent", result: "Line 3", llm_call: 0, start_ms: 1000, latency_ms: 5000 },
    { name: "Read", kind: "read", result: "code", llm_call: 1, ...inSubagent },
  ],
  metadata: { agent_version: "2.1.0" },
};

test("a finished session imports, with its subagent under the call that started it", () => {
  expect(traceIn(lines(CLAUDE_SUBAGENT), lines(CLAUDE_SESSION))).toMatchObject(TREE);
});

test("an older version's subagent, in the session's own file and with no id, is found by its prompt", () => {
  const log = [...CLAUDE_SESSION.slice(0, 3), ...CLAUDE_SUBAGENT, ...CLAUDE_SESSION.slice(3)];
  expect(traceIn(lines(log.map(({ agentId: _, toolUseResult: __, ...line }) => line)))).toMatchObject(TREE);
});

test("naming a session's log, or its folder, brings in its subagents' logs", () => {
  const app = project({
    "logs/s.jsonl": lines(CLAUDE_SESSION),
    "logs/s/subagents/agent-a1.jsonl": lines(CLAUDE_SUBAGENT),
    "logs/s/subagents/agent-a1.meta.json": "{}",
  });
  for (const path of ["logs/s.jsonl", "logs"]) {
    const traces = [{ names: ["session-0f0f0f0f", expect.any(String)], trace: { tool_calls: TREE.tool_calls } }];
    expect(readFiles([app.path(path)])).toMatchObject({ traces, leftOut: [], problems: [] });
  }
});

test("without a subagent's log, the totals are unknown", () => {
  expect(traceIn(lines(CLAUDE_SESSION))).toMatchObject({
    total_prompt_tokens: null,
    notes: [expect.stringContaining("lacks the calls of 1 subagent")],
  });
});

test("a subagent that only warmed the cache is no case, and no part of one", () => {
  const warmUp = lines(
    claudeLog([["user", "Warmup"], answers("Ready.")], { prefix: "w", isSidechain: true, agentId: "w" }),
  );
  expect(reasonsOf(warmUp)).toEqual([expect.stringContaining("with no task")]);
  expect(traceIn(warmUp, lines(CLAUDE_SUBAGENT), lines(CLAUDE_SESSION))).toMatchObject(TREE);
});

test("a reply of several lines is one call, and its count of output tokens is unknown if its end was not logged", () => {
  const message = { id: "m", stop_reason: null };
  const log = logOf(
    ["user", "Q"],
    answers("Look.", { message }),
    uses("t", "Bash", {}, { message }),
    gets("t", ""),
    answers("A"),
  );
  expect(traceIn(log).llm_calls).toMatchObject([
    { output_text: "Look.", tool_calls: [{ name: "Bash" }], prompt_tokens: 10, completion_tokens: null },
    { completion_tokens: 2 },
  ]);
});

test("only what the user typed for the model is a turn", () => {
  const command = (name, args) => [
    "user",
    `<command-name>${name}</command-name>\n<command-args>${args}</command-args>`,
  ];
  const log = logOf(
    ...[command("/model", "haiku"), ["user", "<local-command-stdout>Set</local-command-stdout>"]],
    ...[
      ["user", ["<ide_opened_file>a.ts</ide_opened_file>", "Hi"].map((text) => ({ type: "text", text }))],
      answers("A"),
    ],
    ["user", "This session is continued", { isCompactSummary: true }],
    ...[command("/review", "a.ts"), ["user", "Review it well.", { isMeta: true }], answers("B")],
  );
  expect(turnsOf(log)).toEqual([
    ["Hi", "A"],
    ["/review a.ts", "B"],
  ]);
});

test("a turn that the user rewound is dropped", () => {
  const log = logOf(
    ["user", "1"],
    answers("A"),
    ["user", "2"],
    answers("B"),
    ["user", "3", { parentUuid: "u1" }],
    answers("C"),
  );
  expect(turnsOf(log)).toEqual([
    ["1", "A"],
    ["3", "C"],
  ]);
});

test("a session that is still at work is left out, and one that was interrupted or failed imports", () => {
  const start = [["user", "Q"], uses("t", "Bash", {})];
  for (const log of [logOf(...start), logOf(...start, gets("t", ""))])
    expect(reasonsOf(log)).toEqual([expect.stringContaining("while the agent is at work")]);
  const stop = ["user", [{ type: "text", text: "[Request interrupted by user for tool use]" }]];
  expect(traceIn(logOf(...start, gets("t", ""), stop)).notes).toEqual(["the user interrupted the agent"]);
  const failure = answers("API Error: 529", { isApiErrorMessage: true, message: { model: "<synthetic>" } });
  expect(traceIn(logOf(...start, gets("t", ""), failure)).error).toBe("ModelError: API Error: 529");
});

const withQueued = (fields) =>
  logOf(
    ...[["user", "Build"], uses("t1", "Bash", {}), gets("t1", "")],
    ["attachment", "", { attachment: { type: "queued_command", prompt: "Clean up", ...fields }, timestamp: at(1500) }],
    ...[uses("t2", "Bash", {}), gets("t2", ""), answers("Done.")],
  );

test.each([
  {},
  { commandMode: "prompt", origin: { kind: "human" } },
  { commandMode: "prompt", prompt: [{ type: "text", text: "Clean up" }] },
])("a prompt that was typed while the agent worked starts a turn (%#)", (fields) => {
  expect(traceIn(withQueued(fields))).toMatchObject({
    turns: [
      { input: "Build", output: null, tool_calls: 1 },
      { input: "Clean up", output: "Done.", tool_calls: 2 },
    ],
    llm_calls: [{ start_ms: 0 }, { start_ms: 2000 }, { start_ms: 5000 }],
  });
});

test.each([
  { commandMode: "task-notification" },
  { commandMode: "prompt", origin: { kind: "peer" } },
  { isMeta: true },
  { prompt: "<task-notification>Done</task-notification>" },
])("what was queued by anyone but the user is no turn (%#)", (fields) => {
  expect(traceIn(withQueued(fields)).turns).toBeUndefined();
});
