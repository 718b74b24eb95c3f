import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { serve, startScriptedModel } from "../support/scripted-model.js";

test("a changed turn of a conversation runs the whole trial live in a new one, and sends no write again", async () => {
  const model = await startScriptedModel(() => ({ text: "Yes" }));
  const seen = [];
  let conversations = 0;
  const { url } = await serve(async (request, response) => {
    const body = Buffer.concat(await request.toArray()).toString();
    seen.push(`${request.url} ${JSON.parse(body || "{}").conversation ?? ""}`.trim());
    response.setHeader("content-type", "application/json");
    if (request.url !== "/v1/responses")
      response.end(JSON.stringify(request.url === "/refunds" ? {} : { id: `conv_${++conversations}` }));
    else response.end(await (await fetch(model.url + request.url, { method: "POST", body })).text());
  });
  const suite = `import { suite } from "agentprdiff";
    import OpenAI from "openai";
    export default suite({ name: "s", cases: [{ name: "c", input: "Hi" }], async agent(input) {
      const client = new OpenAI();
      const { id: conversation } = await client.conversations.create({});
      await client.responses.create({ model: "gpt-4o", conversation, input });
      await fetch("${url}/refunds", { method: "POST", body: "{}" });
      return (await client.responses.create({ model: "gpt-4o", conversation, input: process.env.NEXT ?? "Old" })).output_text;
    } });`;
  const p = project({ "suites/s.mjs": suite }, { packages: ["openai"], env: { OPENAI_BASE_URL: `${url}/v1` } });
  const key = { OPENAI_API_KEY: model.env.OPENAI_API_KEY };
  expect(await p.run("record", { env: key })).toMatchObject({ code: 0 });
  seen.length = 0;
  expect(await p.run("record --replay-or-live", { env: { ...key, NEXT: "New" } })).toMatchObject({ code: 0 });
  expect(seen.splice(0)).toEqual(["/v1/conversations", "/v1/responses conv_2", "/v1/responses conv_2"]);
  expect(await p.run("check --replay", { env: { NEXT: "New" } })).toMatchObject({ code: 0 });
  expect(seen).toEqual([]);
});

test("the last digit of a long id is a regression, but not against a version 1 baseline that rounded it", async () => {
  let id = "7300118842650000011";
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool" ? { text: "Done" } : { toolCalls: [{ name: "ban", arguments: `{"id":${id}}` }] },
  );
  const { url } = await serve((_, response) => response.end());
  const suite = `import { instrumentTools, sameToolCalls, suite, toolCalled } from "agentprdiff";
    import OpenAI from "openai";
    const { ban } = instrumentTools({ ban: () => "ok" });
    const expect = [sameToolCalls(), toolCalled("ban", { args: { id: 7300118842650000011n } })];
    export default suite({ name: "s", cases: [{ name: "c", input: "Ban", expect }], async agent(input) {
      const messages = [{ role: "user", content: input }];
      for (;;) {
        const { choices: [{ message }] } = await new OpenAI().chat.completions.create({ model: "gpt-4o", messages });
        const [call] = message.tool_calls ?? [];
        if (!call) return message.content;
        await fetch("${url}/bans", { method: "POST", body: call.function.arguments });
        messages.push(message, { role: "tool", tool_call_id: call.id, content: ban(JSON.parse(call.function.arguments)) });
      }
    } });`;
  const p = project({ "suites/s.mjs": suite }, { packages: ["openai"], env: model.env });
  const files = ["baselines", "recordings"].map((folder) => `.agentprdiff/${folder}/s/c.json`);
  expect(await p.run("record")).toMatchObject({ code: 0 });
  for (const file of files) expect(p.read(file)).toContain(`"id": ${id}\n`);
  expect(p.read(files[0])).not.toMatch(/7300118842650000000|\ufdd0/);
  expect((await p.report("check --replay")).outcomes).toEqual({ c: "pass" });

  id = "7300118842650000012";
  const changed = await p.report("check --html-out report.html --markdown-out report.md");
  expect(changed.code).toBe(1);
  expect(changed.stdout).toContain("ban.id: 7300118842650000011 → 7300118842650000012");
  expect(changed.all + p.read("report.md") + p.read("report.html")).not.toMatch(/7300118842650000000|\ufdd0|\\ufdd0/);

  id = "7300118842650000011";
  p.write({ [files[0]]: JSON.stringify({ ...p.json(files[0]), format_version: 1, http_calls: undefined }) });
  expect((await p.report("check")).outcomes).toEqual({ c: "pass" });
});
