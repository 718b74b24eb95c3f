import { randomUUID } from "node:crypto";
import { afterEach, expect, test, vi } from "vitest";
import { instrumentTools } from "../../../src/capture/instrument.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { ask, clientOf, loop, replayTrial, runTrial, system, user } from "../trials.js";

afterEach(() => vi.useRealTimers());

const on = (day) => vi.useFakeTimers({ toFake: ["Date"], now: new Date(`${day}T12:34:56.789`) });
const toldTheDate = () => system(`Today is ${new Date().toLocaleDateString("en-US", { dateStyle: "full" })}.`);

/** It drafts two tickets, sends the second on the 9th, and repeats its id. */
function sendingSecond({ messages }) {
  const results = messages.filter(({ role }) => role === "tool").map(({ content }) => JSON.parse(content));
  if (results.length === 0) return { toolCalls: [{ name: "draft" }] };
  const id = results[0][1];
  return results.length === 1 ? { toolCalls: [{ name: "send", arguments: { id, on: "2026-12-09" } }] } : { text: id };
}

function ticketAgent(model, { stream = false, question = "Send it today.", replay = [] } = {}) {
  return async () => {
    const seen = {};
    const send = (args) => (seen.sent = args);
    const tools = instrumentTools({ draft: () => (seen.ids = [randomUUID(), randomUUID()]), send }, { replay });
    return { answer: await loop(clientOf(model), [toldTheDate(), user(question)], tools, { stream }), ...seen };
  };
}

test.each([false, true])("answers hand back the live id and date a month later (streamed: %s)", async (stream) => {
  const model = await startScriptedModel(sendingSecond);
  on("2026-12-09");
  const live = await runTrial(ticketAgent(model, { stream }));
  on("2027-01-15");
  const { output, replay } = await replayTrial(ticketAgent(model, { stream }), live);
  expect(replay.miss).toBeUndefined();
  expect([output.answer, output.sent]).toEqual([output.ids[1], { id: output.ids[1], on: "2027-01-15" }]);
  expect(model.requests).toHaveLength(3);
});

test("a date that the user gave stays, though it was the day of the recording", async () => {
  const agent = ticketAgent(await startScriptedModel(sendingSecond), { question: "Send it on 2026-12-09." });
  on("2026-12-09");
  const live = await runTrial(agent);
  on("2027-01-15");
  expect((await replayTrial(agent, live)).output.sent.on).toBe("2026-12-09");
});

test("a replayed tool takes live ids, and the ids that it hands back stay volatile", async () => {
  const model = await startScriptedModel(sendingSecond);
  for (const replay of [["send"], ["draft"]]) {
    const live = await runTrial(ticketAgent(model, { replay }));
    const replayed = await replayTrial(ticketAgent(model, { replay }), live);
    const names = ({ trace }) => trace.volatile.map(({ kind, origin }) => [kind, origin]);
    expect([replayed.replay.miss, names(replayed)]).toEqual([undefined, names(live)]);
  }
});

test("a miss shows the edit alone, and a model that goes live sees the real date and ids", async () => {
  const model = await startScriptedModel(sendingSecond);
  const agent = (last) => async () => {
    const { answer } = await ticketAgent(model)();
    await ask(clientOf(model), [toldTheDate(), user(`${last} ${answer}`)]);
    return answer;
  };
  on("2026-12-09");
  const live = await runTrial(agent("Close"));
  on("2027-01-15");
  const { miss } = (await replayTrial(agent("Reopen"), live)).replay;
  expect(miss.requested).toBe(miss.recorded.replace("Close", "Reopen"));

  const { output } = await replayTrial(agent("Reopen"), live, { mode: "replay-or-live" });
  const sent = model.requests.slice(4).map(({ messages }) => messages.map(({ content }) => content));
  expect(sent).toEqual([["Today is Friday, January 15, 2027.", `Reopen ${output}`]]);
});

test("another of the trial's ids, or a date that is not today, is a miss", async () => {
  const model = await startScriptedModel(() => ({ text: "OK" }));
  const agent = (at, day) => async () => {
    const ids = [randomUUID(), randomUUID()];
    await ask(clientOf(model), `We have ${ids.join(" and ")}.`);
    return ask(clientOf(model), `Take ${ids[at]} on ${day ?? new Date().toISOString()}.`);
  };
  const live = await runTrial(agent(0));
  const misses = async (changed) => (await replayTrial(changed, live)).replay.miss !== undefined;
  expect([await misses(agent(0)), await misses(agent(1)), await misses(agent(0, "1999-01-01T00:00:01.000Z"))]).toEqual([
    false,
    true,
    true,
  ]);
});

test("a pattern maps back to the live value, and excuses no other", async () => {
  const model = await startScriptedModel(() => ({ text: "Session s-111 is open." }));
  const agent = (session, order) => () => ask(clientOf(model), `Session: ${session}. Order: ${order}.`);
  const options = { volatile: [/Session: (s-\d+)/] };
  const live = await runTrial(agent("s-111", "s-900"), options);
  expect((await replayTrial(agent("s-222", "s-900"), live, options)).output).toBe("Session s-222 is open.");
  expect((await replayTrial(agent("s-222", "s-901"), live, options)).replay.miss).toBeDefined();
});
