import { expect, test } from "vitest";
import { currentTrace, instrumentTools } from "../../src/capture/instrument.js";
import { runTrial } from "./trials.js";

const rows = Array(140).fill({ text: "x".repeat(1e6) });
const request = () => ({
  url: "http://127.0.0.1/v1/chat/completions",
  method: "POST",
  headers: new Headers(),
  body: "x".repeat(140e6),
});

test.each([
  ["an instrumented tool", () => instrumentTools({ dump: () => rows }).dump()],
  ["a replayed tool", () => instrumentTools({ dump: async () => rows }, { replay: true }).dump()],
  ["recordToolCall", () => currentTrace().recordToolCall({ name: "dump", result: rows })],
  ["a prompt", ({ channel }) => channel.send(request(), async () => new Response("{}"))],
])("140 MB from %s end the trial before they are stored, even if the agent catches the error", async (_, run) => {
  const { error, trace } = await runTrial((_, trial) => (async () => void (await run(trial)))().catch(() => {}));
  expect(error).toMatch(/^HarnessError: .*limit of 128 MiB/);
  expect(JSON.stringify(trace).length).toBeLessThan(5000);
});

test("a circular result is not taken for a huge one", async () => {
  const result = { text: "x".repeat(1e6) };
  result.self = result;
  expect((await runTrial(() => void instrumentTools({ dump: () => result }).dump())).error).toBeNull();
});
