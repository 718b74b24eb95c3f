import { expect, test } from "vitest";
import { noToolCalled } from "../../../src/index.js";
import { inProcess } from "../../support/in-process.js";
import { startScriptedModel } from "../../support/scripted-model.js";
import { ask, askingFor, clientOf, loop, user } from "../trials.js";

const tool_calls = [{ index: 0, id: "1", type: "function", function: { name: "refund", arguments: "{}" } }];

async function stub(_, { body }) {
  const { messages, stream } = JSON.parse(body);
  const message = { role: "assistant", ...(messages.length > 1 ? { content: "Done." } : { tool_calls }) };
  if (!stream) return Response.json({ choices: [{ message }] });
  const event = JSON.stringify({ id: "1", choices: [{ index: 0, delta: message, finish_reason: "stop" }] });
  return new Response(`data: ${event}\n\ndata: [DONE]\n\n`, { headers: { "content-type": "text/event-stream" } });
}

async function wrapping(...args) {
  const response = await fetch(...args);
  return new Response(response.body, response);
}

test.each([false, true])(
  "a stub's tool call is noticed beside visible calls, and a wrapper is no stub; streamed: %s",
  async (stream) => {
    const model = await startScriptedModel(askingFor([{ name: "lookup", arguments: {} }]));
    const agent = async (name) => {
      await ask(clientOf(model), [{ role: "tool", tool_call_id: "0", content: "" }]);
      return loop(
        clientOf(model, { fetch: { stub, wrapping }[name] }),
        [user("Hi")],
        { refund() {}, lookup() {} },
        { stream },
      );
    };
    const cases = ["stub", "wrapping"].map((name) => ({ name, input: name }));
    const verdict = await inProcess().check({ agent, expect: [noToolCalled("refund")], cases });
    expect(verdict.cases.map(({ run }) => run.trials[0].grades[0])).toMatchObject([
      { status: "error", reason: expect.stringContaining("behind stub://fetch") },
      { status: "pass" },
    ]);
  },
);
