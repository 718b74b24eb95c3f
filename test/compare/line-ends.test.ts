import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { sameOutput, sameRequests, sameToolCalls, semantic, suite } from "../../src/index.js";
import { withLf } from "../../src/platform/text.js";
import { clientOf } from "../capture/trials.js";
import { scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

// A server in the suite's own process would stay real under replay, and this one stands for an outside service.
vi.mock("../../src/capture/clients/own-servers.js", async (real) => ({ ...(await real()), isOwnServer: () => false }));

const filesUnder = (root) =>
  readdirSync(root, { recursive: true })
    .filter((name) => name.endsWith(".json") && !name.startsWith("runs"))
    .map((name) => [name, readFileSync(join(root, name), "utf8")]);

/** An agent that reads its prompt, a tool's description and result, an email and an upload from files. */
async function checkouts() {
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" ? { text: "Sent." } : { toolCalls: [{ name: "policy", arguments: {} }] },
  );
  const [client, service] = [clientOf(model), await startService()];
  const root = join(scratchDir(), "root");
  const judge = () => ({ passed: true, reason: "Fine." });
  const clone = (eol, last = "z") => {
    const file = (first) => [first, ..."abcdefghijklmnopqrstuvwxy", last].join(eol);
    const agent = async (input, { trace }) => {
      const tools = [{ type: "function", function: { name: "policy", description: file("Reads") } }];
      const messages = [
        { role: "system", content: file("Be kind") },
        { role: "user", content: input },
      ];
      const { message } = (await client.chat.completions.create({ model: "gpt-4o", messages, tools })).choices[0];
      const form = new FormData();
      form.set("terms", new File([file("Terms")], "terms.txt"));
      for (const body of [JSON.stringify({ text: file("Dear") }), file("Plain"), form])
        await fetch(`${service.url}/mail`, { method: "POST", body });
      const content = `Found ${JSON.stringify({ text: file("Policy") })}`;
      messages.push(message, { role: "tool", tool_call_id: message.tool_calls[0].id, content });
      const reply = await client.chat.completions.create({ model: "gpt-4o", messages, tools });
      trace.metadata.footer = file("Footer");
      return file(reply.choices[0].message.content);
    };
    const graders = [sameOutput(), sameToolCalls(), sameRequests(), semantic(file("It is kind"), { judge })];
    return { root, suites: [suite({ name: "s", agent, cases: [{ name: "a", input: file("Hi"), expect: graders }] })] };
  };
  return { clone, root, model, service };
}

const outcomeOf = ({ exit_code, cases }) => [exit_code, cases[0].outcome];

test.each([
  ["\n", "\r\n"],
  ["\r\n", "\n"],
])("what was recorded with %j passes with %j, live and replayed, and is not written again", async (first, second) => {
  const { clone, root, model, service } = await checkouts();
  expect((await recordSuites(clone(first))).exit_code).toBe(0);
  const recorded = filesUnder(root);
  expect([model.requests.splice(0).length, service.seen().length]).toEqual([2, 3]);

  expect(outcomeOf(await checkSuites("check", { ...clone(second), replay: true }))).toEqual([0, "pass"]);
  await recordSuites({ ...clone(second), replayOrLive: true });
  expect([model.requests, service.seen()]).toEqual([[], []]);
  expect(outcomeOf(await checkSuites("check", clone(second)))).toEqual([0, "pass"]);
  await recordSuites(clone(second));
  expect(filesUnder(root)).toEqual(recorded);

  expect((await checkSuites("check", { ...clone(second, "an edit"), replay: true })).exit_code).toBe(1);
});

test("a carriage return that ends no line stays", () => {
  expect(withLf(String.raw`a\r\nb \\r\\n \r \\r\n`.concat("\r\n\r"))).toBe(String.raw`a\nb \\n \r \\n`.concat("\n\r"));
});
