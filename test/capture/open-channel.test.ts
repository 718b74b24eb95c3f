import { expect, test } from "vitest";
import { instrumentTools } from "../../src/capture/instrument.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { ask, clientOf, replayTrial, runTrial } from "./trials.js";

// The file's only test, since capture loads once.
test("a trial that begins before capture has loaded keeps its tools and its calls, in order", async () => {
  const model = await startScriptedModel(({ messages }) => ({ text: `${messages[0].content}!` }));
  const tools = instrumentTools({ now: Date.now, dig: () => ask(clientOf(model), "a") }, { replay: true });
  const agent = () => Promise.all([tools.now(), tools.dig(), ask(clientOf(model), "b")]);
  const live = await runTrial(agent);
  expect(live.recording.llm_calls.map((call) => call.in_tool)).toEqual([1, undefined]);
  expect((await replayTrial(agent, live)).output).toEqual([live.output[0], "a!", "b!"]);
  expect(model.requests).toHaveLength(2);
});
