import Anthropic from "@anthropic-ai/sdk";
import { expect, test } from "vitest";
import { NeedsLiveStart } from "../../src/capture/channel-options.js";
import { instrumentTools } from "../../src/capture/instrument.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { clientOf, replayTrial, runTrial, user } from "./trials.js";

const mode = "replay-or-live";
const model = "gpt-4o";

/** Records two turns, changes the second, and tells whether the trial must start again to go live. */
async function startsAgain(first, second, options = {}) {
  const server = await startScriptedModel(() => ({ text: "Yes", reasoning: "Ann asks" }));
  const clients = { openai: clientOf(server), claude: new Anthropic({ baseURL: server.url, apiKey: "test" }) };
  const agent = (text) => async () => void (await second(clients, await first(clients), text));
  const live = await runTrial(agent("Old"), options);
  expect((await replayTrial(agent("Old"), live, options)).replay).toMatchObject({ replayed_calls: 2 });
  const { trial } = await replayTrial(agent("New"), live, { ...options, mode });
  const mustStartAgain = trial.signal.reason instanceof NeedsLiveStart;
  expect(server.requests.length).toBe(mustStartAgain ? 2 : 3);
  return mustStartAgain;
}

test.each([
  ["previous_response_id", {}, ({ id }, input) => ({ previous_response_id: id, input }), true],
  ["a conversation", { conversation: "conv_1" }, (_, input) => ({ conversation: { id: "conv_1" }, input }), true],
  [
    "an item_reference",
    {},
    ({ output }, text) => ({ input: [{ type: "item_reference", id: output.at(-1).id }, user(text)] }),
    true,
  ],
  ["a response from before the trial", {}, (_, input) => ({ previous_response_id: "resp_old", input }), false],
  ["the whole history", {}, ({ output }, text) => ({ input: [output.at(-1), user(text)] }), false],
])("a live call with %s starts the trial again only if it needs replayed state", async (_, more, next, expected) => {
  const first = ({ openai }) => openai.responses.create({ model, input: "Hi", ...more });
  const second = ({ openai }, answer, text) => openai.responses.create({ model, ...next(answer, text) });
  expect(await startsAgain(first, second)).toBe(expected);
});

const withThinking = ({ content }, text) => ({ messages: [user("Hi"), { role: "assistant", content }, user(text)] });

test.each([
  [
    "a thread",
    ({ id }, text) => ({ thread: { type: "continue", previous_message_id: id }, messages: [user(text)] }),
    [],
    true,
  ],
  ["masked thinking", withThinking, [{ field: "llm_calls.reasoning", pattern: "Ann" }], true],
  ["thinking that no mask touched", withThinking, [{ field: "llm_calls.reasoning", pattern: "Bob" }], false],
])("so does one to Anthropic with %s", async (_, next, masks, expected) => {
  const send = ({ claude }, body) => claude.beta.messages.create({ model: "claude-x", max_tokens: 9, ...body });
  const first = (clients) => send(clients, { messages: [user("Hi")] });
  expect(await startsAgain(first, (clients, answer, text) => send(clients, next(answer, text)), { masks })).toBe(
    expected,
  );
});

test("a call that continues another response than it did is a miss", async () => {
  const { responses } = clientOf(await startScriptedModel(() => ({ text: "Yes" })));
  const agent = (from) => async () => {
    const answers = [await responses.create({ model, input: "A" }), await responses.create({ model, input: "B" })];
    await responses.create({ model, input: "Go on", previous_response_id: answers[from].id });
  };
  const live = await runTrial(agent(1));
  expect((await replayTrial(agent(1), live)).replay.miss).toBeUndefined();
  expect((await replayTrial(agent(0), live)).replay.miss.summary).toContain("call 3: it continues another history");
});

test("a trial that may send writes is live from its start, and its tools are still replayed", async () => {
  const { responses } = clientOf(await startScriptedModel(() => ({ text: "Yes" })));
  let refunds = 0;
  const { refund } = instrumentTools({ refund: () => ++refunds }, { replay: true });
  const agent = async () => {
    const { id } = await responses.create({ model, input: "A" });
    await responses.create({ model, input: `Refund ${refund()}`, previous_response_id: id });
  };
  const { replay } = await replayTrial(agent, await runTrial(agent), { mode, requests: { allowsWrites: true } });
  expect([replay.replayed_calls, replay.live_calls, refunds]).toEqual([0, 2, 1]);
});

test("a new conversation at another service is a write, and is held", async () => {
  let seen = 0;
  const request = { url: "http://127.0.0.1/conversations", method: "POST", headers: new Headers(), body: "{}" };
  const agent = (_, { channel }) => channel.send(request, async () => new Response(String(++seen)));
  const { replay } = await runTrial(agent, { mode, requests: { areKnown: true } });
  expect([replay.miss.held, seen]).toEqual([true, 0]);
});
