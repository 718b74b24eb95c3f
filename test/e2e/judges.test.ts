import { expect, test } from "vitest";
import { project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

const AGENT = `
export async function agent(input, { history }) {
  const messages = history.flatMap((turn) => [{ role: "user", content: turn.input }, { role: "assistant", content: turn.output }]);
  const response = await fetch(process.env.OPENAI_BASE_URL + "/chat/completions", {
    method: "POST",
    body: JSON.stringify({ model: "gpt-4o", messages: [...messages, { role: "user", content: input }] }),
  });
  return (await response.json()).choices[0].message.content + (process.env.SUFFIX ?? "");
}`;

const JUDGED = `
import { suite, semantic, outputScore, runScore, noWorseThanBaseline, grader } from "agentprdiff";
import { agent } from "./_agent.js";
export const support = suite({
  name: "support", agent, mask: [{ field: "output", pattern: "TKT-\\\\d+" }],
  cases: [
    { name: "refund", input: "Refund me", expect: [semantic("polite"), outputScore("clear"), runScore("direct"), noWorseThanBaseline("helpful")] },
    { name: "custom", input: "Hello", expect: [grader("kind", (trace, { judge }) => judge(trace.output, "kind"))] },
  ],
});`;

/** One server plays the agent's model (gpt-4o), and the judge and the user (gpt-4o-mini). */
async function models(judge = () => undefined) {
  const server = await startScriptedModel(({ model, messages }) => {
    const prompt = messages.at(-1).content;
    if (model === "gpt-4o") return { text: `Done, see TKT-481: ${prompt}`, usage: { prompt: 1000, completion: 0 } };
    const better = /<A-\w+>\n.*Go away/.test(prompt) ? "B" : "A";
    const isRude = prompt.includes("Go away");
    const verdict = {
      reason: isRude ? "It is rude" : "It is fine",
      passed: !isRude,
      score: isRude ? 0.1 : 0.9,
      better,
    };
    return judge(prompt) ?? { text: JSON.stringify(verdict), usage: { prompt: 10_000, completion: 0 } };
  });
  const asked = () =>
    server.requests.filter(({ model }) => model !== "gpt-4o").map(({ messages }) => messages[0].content);
  return {
    ...server,
    asked,
    live: { env: server.env },
    keyless: { env: { OPENAI_BASE_URL: server.env.OPENAI_BASE_URL } },
  };
}

test("verdicts are saved with the baseline, asked for once, billed apart, and replayed with no key", async () => {
  const { asked, live, keyless, close } = await models();
  const p = project({ "suites/_agent.js": AGENT, "suites/support.js": JUDGED });
  const recorded = await p.run("record", live);
  expect(recorded.code, recorded.all).toBe(0);
  expect(asked()).toHaveLength(4);
  expect(asked().join()).not.toContain("TKT-481");
  expect(recorded.stdout).toContain("openai:gpt-4o-mini");
  expect(recorded.stdout).toMatch(/judge.*\$0\.0060|\$0\.0060.*judge/i);
  const saved = p.json(".agentprdiff/baselines/support/refund.json");
  expect(saved).toMatchObject({ llm_calls: [{ model: "gpt-4o" }], total_cost_usd: 0.0025 });
  expect(saved.judgements.map(({ rubric, verdict }) => [rubric, verdict])).toEqual([
    ["polite", true],
    ["clear", 0.9],
    ["direct", 0.9],
  ]);

  p.commit();
  expect((await p.report("check", live)).outcomes).toEqual({ refund: "pass", custom: "pass" });
  expect((await p.run("record", live)).code).toBe(0);
  expect([asked().length, p.status()]).toEqual([4, ""]);

  await close();
  for (const mode of ["--replay", "--replay-or-live"]) {
    expect((await p.report(`check ${mode}`, keyless)).outcomes).toEqual({ refund: "pass", custom: "pass" });
  }
  const unjudged = await p.run("check --replay", { env: { ...keyless.env, SUFFIX: "!" } });
  expect(unjudged.code).toBe(2);
  expect(unjudged.all).toContain("agentprdiff record --case support/refund");
});

test("a worse output is a regression with the judge's reason, and its verdicts come along with accept", async () => {
  const { asked, live } = await models();
  const p = project({ "suites/_agent.js": AGENT, "suites/support.js": JUDGED });
  await p.run("record", live);
  const rude = { env: { ...live.env, SUFFIX: " Go away." } };
  const { code, report, stdout } = await p.report("check", rude);
  expect(code).toBe(1);
  expect(stdout).toContain("It is rude");
  expect(report.cases[0].grader_results).toMatchObject(
    Array(4).fill({ passed: false, metadata: { judge: "openai:gpt-4o-mini" } }),
  );

  const calls = asked().length;
  expect((await p.run("accept")).code).toBe(0);
  expect((await p.report("check", rude)).outcomes).toEqual({ refund: "fail", custom: "fail" });
  expect(asked()).toHaveLength(calls);
});

test("a dead, missing or fake judge is exit 2, and no baseline is written", async () => {
  const { live, keyless } = await models(() => ({ status: 503, headers: { "retry-after": "0" } }));
  const p = project({ "suites/_agent.js": AGENT, "suites/support.js": JUDGED });
  for (const [options, message] of [
    [live, "HTTP 503"],
    [keyless, "no judge model is set"],
    [{ env: { ...live.env, AGENTGUARD_JUDGE: "fake" } }, "AGENTGUARD_JUDGE=fake"],
  ]) {
    const { code, all, outcomes } = await p.report("record", options);
    expect([code, outcomes]).toEqual([2, { refund: "error", custom: "error" }]);
    expect(all).toContain(message);
  }
  expect(p.list(".agentprdiff/baselines").filter((file) => file.endsWith(".json"))).toEqual([]);
});

const CONVERSATIONS = `
import { suite, contains, notContains, semantic, simulatedUser } from "agentprdiff";
import { agent } from "./_agent.js";
export const chat = suite({
  name: "chat", agent, mask: [{ field: "output", pattern: "TKT-\\\\d+" }],
  cases: [
    { name: "scripted", expect: [semantic("coherent")], turns: [{ input: "first", expect: [contains("first")] }, { input: "second", expect: [notContains("first")] }] },
    { name: "played", expect: [contains("order 1234")], turns: simulatedUser({ goal: process.env.GOAL ?? "Get a refund", maxTurns: 5 }) },
    { name: "endless", input: "Hi", turns: simulatedUser({ goal: "Never stop", maxTurns: 3 }) },
  ],
});`;

function user(prompt) {
  if (!prompt.includes("Your goal")) return undefined;
  const said = prompt.match(/<you-/g)?.length ?? 0;
  const message = prompt.includes("Never stop") ? "And more" : ["I want a refund", "It is order 1234"][said];
  return { text: JSON.stringify(message ? { message } : { done: true }) };
}

test("conversations are recorded, and a simulated user's turns are replayed with no key", async () => {
  const { asked, live, keyless, close } = await models(user);
  const p = project({ "suites/_agent.js": AGENT, "suites/chat.js": CONVERSATIONS });
  const recorded = await p.run("record", live);
  expect(recorded.code, recorded.all).toBe(0);
  const [played, endless] = ["played", "endless"].map((name) => p.json(`.agentprdiff/baselines/chat/${name}.json`));
  expect(played.turns.map(({ input }) => input)).toEqual(["I want a refund", "It is order 1234"]);
  expect(played).toMatchObject({ llm_calls: [{ model: "gpt-4o" }, { model: "gpt-4o" }], total_cost_usd: 0.005 });
  expect(endless.turns.map(({ input }) => input)).toEqual(["Hi", "And more", "And more"]);
  expect(asked().join()).not.toContain("TKT-481");
  expect(asked().find((prompt) => prompt.includes("coherent"))).toMatch(
    /Agent: .*first\nUser: second\nAgent: .*second/,
  );

  await close();
  expect((await p.report("check --replay", keyless)).outcomes).toEqual({
    scripted: "pass",
    played: "pass",
    endless: "pass",
  });
  const stale = await p.report("check --replay", { env: { ...keyless.env, GOAL: "Cancel" } });
  expect([stale.code, stale.outcomes.played]).toEqual([2, "error"]);
});
