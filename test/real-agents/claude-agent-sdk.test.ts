import { cpSync, realpathSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { behindTls, echoService, tunnelsTo } from "../capture/proxy/support.js";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { scriptedAgentModel } from "./support.js";

const SDK = pathToFileURL(realpathSync(`${process.env.AGENTPRDIFF_AGENTS_BIN}/claude-agent-sdk`));

const files = (agent) => ({
  "notes.txt": "order 7 is paid\n",
  "agent.mjs": `import { query } from "${SDK}";
    export async function ask(prompt) {
      const agents = { checker: { description: "Checks notes", prompt: "You check notes.", tools: ["Read"] } };
      const systemPrompt = { type: "preset", preset: "claude_code" };
      const options = { model: "haiku", allowedTools: ["Read", "Agent"], systemPrompt, agents };
      for await (const message of query({ prompt, options })) if (message.type === "result") return message.result;
    }`,
  "main.mjs": `import { text } from "node:stream/consumers"; import { ask } from "./agent.mjs";
    console.log(await ask(await text(process.stdin)));`,
  "suites/s.mjs": `import { command, contains, suite, toolCalled } from "agentprdiff"; import { ask } from "../agent.mjs";
    export const s = suite({ name: "s", agent: ${agent},
      cases: [{ name: "c", input: "Check the notes", expect: [toolCalled("Read"), contains("order 7 is paid")] }] });`,
});

function script({ messages }) {
  const result = messages.findLast(({ role }) => role === "tool")?.content;
  if (result) return { text: `Found: ${/order 7.*/.exec(result)}` };
  const all = messages.map(({ content }) => content).join("\n");
  if (all.includes("You check notes."))
    return {
      toolCalls: [
        { id: "read", name: "Read", arguments: { file_path: `${/working directory: (.+)/.exec(all)[1]}/notes.txt` } },
      ],
    };
  const task = { description: "Check", prompt: "Read notes.txt", subagent_type: "checker", run_in_background: false };
  return { toolCalls: [{ id: "task", name: "Agent", arguments: task }] };
}

test.each(["ask", 'command([process.execPath, "main.mjs"])'])(
  "the Claude Agent SDK in %s is captured, and replays from another folder with no setting",
  async (agent) => {
    const model = await startScriptedModel(script);
    const secure = await behindTls(Number(new URL(model.url).port), { name: "api.anthropic.com" });
    const { ANTHROPIC_API_KEY } = model.env;
    const env = { ANTHROPIC_API_KEY, HTTPS_PROXY: await tunnelsTo(secure.port), NODE_EXTRA_CA_CERTS: secure.caFile };
    const p = project(files(agent));
    p.commit();
    const { all, outcomes, report } = await p.report("record", { env });
    expect(outcomes, all).toEqual({ c: "new" });
    expect(report.cases[0].trace.llm_calls.map((call) => call.agent)).toEqual([
      undefined,
      "checker",
      "checker",
      undefined,
    ]);
    p.commit();
    const again = await p.report("record", { env });
    expect([again.outcomes, p.status()], again.all).toEqual([{ c: "pass" }, ""]);

    const [elsewhere, sent] = [project(files(agent)), model.requests.length];
    cpSync(p.path(".agentprdiff"), elsewhere.path(".agentprdiff"), { recursive: true });
    const replayed = await elsewhere.report("check --replay");
    expect([replayed.outcomes, model.requests.length], replayed.all).toEqual([{ c: "pass" }, sent]);
  },
);

test("its Bash tool replays with no setting, unless it runs a program that goes round the proxy", async () => {
  const service = await echoService();
  const commands = { counts: "echo 'a b' | wc -w", sends: `curl -s --noproxy '*' -d a=1 ${service.url}/refunds` };
  const model = await scriptedAgentModel(({ messages }) => {
    const command = JSON.stringify(messages).includes("Task: sends") ? commands.sends : commands.counts;
    return [
      { name: "Bash", arguments: { command } },
      { text: `Got ${messages.findLast(({ role }) => role === "tool")?.content}` },
    ];
  });
  const p = project({
    "agent.mjs": files("ask")["agent.mjs"].replace('["Read", "Agent"]', '["Bash"]'),
    "suites/s.mjs": `import { contains, suite } from "agentprdiff"; import { ask } from "../agent.mjs";
      export const s = suite({ name: "s", agent: ask, cases: [
        { name: "counts", input: "Task: counts", expect: [contains("Got 2")] },
        { name: "sends", input: "Task: sends", expect: [contains("Got POST /refunds")] }] });`,
  });
  p.commit();
  const recorded = await p.report("record", { env: model.env });
  expect([recorded.outcomes, recorded.all]).toEqual([
    { counts: "new", sends: "new" },
    expect.stringContaining("exec://curl"),
  ]);
  const replayed = await p.report("check --replay", { env: model.env });
  expect([replayed.outcomes, service.requests.length], replayed.all).toEqual([{ counts: "pass", sends: "error" }, 1]);
});
