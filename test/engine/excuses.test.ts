// Each thing that is "no difference" is tried with a change that only looks like it.
import { randomUUID } from "node:crypto";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test, vi } from "vitest";
import { differsFrom } from "../../src/compare/changes.js";
import { writeChangedByCode } from "../../src/compare/code-writes.js";
import { matchesRequest } from "../../src/core/network.js";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { maskedArgumentNotes } from "../../src/engine/trial/masked-arguments.js";
import { httpCalled, noHttpCalled, suite } from "../../src/index.js";
import { ask, clientOf, replayTrial, runTrial } from "../capture/trials.js";
import { scratchDir } from "../support/project.js";
import { checked, paying, recorded } from "../support/request-runs.js";
import { aTrial } from "../support/runs.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

/** Runs `act` as it was and as it is now, against a stand-in for the network that makes up an id for each request. */
async function beforeAndAfter(act) {
  const agent =
    (isNew) =>
    async (_, { channel }) => {
      const post = async (path, body = {}, headers = {}, method = "POST") => {
        const text = body instanceof URLSearchParams ? String(body) : JSON.stringify(body);
        const request = { method, url: `https://api.test${path}`, headers: new Headers(headers), body: text };
        return (await channel.send(request, async () => Response.json({ id: randomUUID() }))).json();
      };
      await act(post, isNew);
    };
  const first = await runTrial(agent(false));
  const [live, replayed] = [await runTrial(agent(true)), await replayTrial(agent(true), first)];
  const baseline = recorded(first.trace);
  return {
    live: writeChangedByCode(baseline, live.trace, []) ?? differsFrom(baseline, live.trace, []),
    replayed: replayed.replay.miss?.summary ?? writeChangedByCode(baseline, replayed.trace, []) ?? false,
    trace: live.trace,
  };
}

const FORM = { "content-type": "application/x-www-form-urlencoded" };
const inTurn = async (steps, isReversed) => {
  for (const step of isReversed ? steps.toReversed() : steps) await step();
};
const atOnceIf = (isAtOnce, steps) => (isAtOnce ? Promise.all(steps.map((step) => step())) : inTurn(steps));
const inParallel = (isNew, branch) =>
  Promise.all([0, 1].map((at) => sleep(isNew === (at === 1) ? 0 : 15).then(() => branch(at))));

test.each([
  ["floor 2 → 9", (post, isNew) => post("/visitors/sign-in", { floor: isNew ? 9 : 2 })],
  ["amount 70 → 7000", (post, isNew) => post("/grants", { grant_type: "research", amount: isNew ? 7000 : 70 })],
  ['doc "a" → "b"', (post, isNew) => post("/docs/embeddings", { doc: isNew ? "b" : "a" })],
  ["is_secret", (post, isNew) => post("/notes", new URLSearchParams({ is_secret: String(!isNew) }), FORM)],
  ["rates", (post, isNew) => post("/discounts", { rates: Array(70).fill(isNew ? 0.9 : 0.1) })],
  ["acct_2", (post, isNew) => post("/", { Key: "a" }, { "Stripe-Account": isNew ? "acct_2" : "acct_1" })],
  ['x-tenant-id "a" → "b"', (post, isNew) => post("/", { Key: "a" }, { "X-Tenant-Id": isNew ? "b" : "a" })],
  ["DeleteItem", (post, isNew) => post("/", { Key: "a" }, { "x-amz-target": isNew ? "D.DeleteItem" : "D.GetItem" })],
  ["ship: request moved", (post, isNew) => inTurn([() => post("/charge"), () => post("/ship")], isNew)],
  [
    "door: request moved",
    (post, isNew) =>
      inTurn(
        [0, 1].map((open) => () => post("/door", { open }, {}, "PUT")),
        isNew,
      ),
  ],
  ["ship: request moved", (post, isNew) => atOnceIf(isNew, [() => post("/charge"), () => post("/ship")])],
  ["2: request moved", (post, isNew) => atOnceIf(isNew, [() => post("/items/1"), () => post("/items/2")])],
  [
    "send: request moved",
    async (post, isNew) => {
      const saved = post("/save");
      if (!isNew) await saved;
      await post("/send");
      await saved;
    },
  ],
  ["29/12/2026", (post, isNew) => post("/visits", { on: new Date().toLocaleDateString(isNew ? "en-GB" : "en-US") })],
  ["29/12/2026", (post, isNew) => post("/deliveries", { on: isNew ? "29/12/2026" : "12/29/2026" })],
  ["2026-12-29 12:00:00", (post, isNew) => post("/calls", { at: `2026-12-29${isNew ? " 12:00:00" : "T12:00:00Z"}` })],
])("the changed write with %s fails, live and replayed", async (finding, act) => {
  vi.useFakeTimers({ toFake: ["Date"], now: new Date("2026-12-29T12:00:00Z") });
  onTestFinished(() => vi.useRealTimers());
  const named = expect.stringContaining(finding);
  expect(await beforeAndAfter(act)).toMatchObject({ live: named, replayed: named });
});

test.each([
  ["a login", (post, isNew) => (isNew ? undefined : post("/login", { user: "ann", password: "hunter22" }))],
  ["a list's order", (post, isNew) => inTurn([() => post("/items/1"), () => post("/items/2")], isNew)],
  [
    "making writes wait for each other",
    (post, isNew) => atOnceIf(!isNew, [() => post("/charge"), () => post("/ship")]),
  ],
  [
    "which worker of a pool takes a write",
    (post, isNew) => {
      const paths = ["/charge", "/ship", "/mail"];
      const work = async (at) => {
        await post(paths[at]);
        if (at === Number(isNew)) await post(paths[2]);
      };
      return Promise.all([work(0), work(1)]);
    },
  ],
  [
    "when a write that nothing waits for goes out",
    async (post, isNew) => {
      const logged = sleep(isNew ? 20 : 0).then(() => post("/log"));
      await sleep(10);
      await post("/ship");
      await logged;
    },
  ],
  [
    "the timing of equal requests",
    (post, isNew) => inParallel(isNew, async (at) => post("/fill", { at, id: (await post("/drafts")).id })),
  ],
  [
    "the timing of requests that differ in a random id",
    (post, isNew) =>
      inParallel(isNew, async (at) => {
        const key = randomUUID();
        await post("/drafts", { key });
        await post("/send", { key, at });
      }),
  ],
])("%s is no difference", async (_, act) => {
  expect(await beforeAndAfter(act)).toMatchObject({ live: false, replayed: false });
});

test("equal prompts in parallel branches get their own branch's answers", async () => {
  const client = clientOf(await startScriptedModel(({ index }) => ({ text: `idea ${index}` })));
  const agent = (isNew) => () => inParallel(isNew, () => ask(client, "An idea, please."));
  const live = await runTrial(agent(false));
  expect(new Set(live.output).size).toBe(2);
  for (const isNew of [false, true]) expect((await replayTrial(agent(isNew), live)).output).toEqual(live.output);
});

test("a write's field that was taken for a credential is named as not compared", async () => {
  const { trace } = await beforeAndAfter((post) => post("/push", { token: "device-0123456789abcdef", api_key: "k-1" }));
  expect(maskedArgumentNotes(trace, [])).toEqual([expect.stringContaining("/push body.token was taken for a")]);
});

test.each([
  ["DELETE", true],
  ["POST", false],
  ["/users?force=true", true],
  ["?force=*&id=7", true],
  ["/users?force=false", false],
  ["?orce=true", false],
])("the pattern %s fits DELETE /users?id=7&force=true: %s", (pattern, fits) => {
  expect(matchesRequest(pattern, { method: "DELETE", url: "https://api.test/users?id=7&force=true" })).toBe(fits);
});

test("an MCP write to another server fails, and the request graders see it", () => {
  const at = (server) => {
    const trace = paying([]);
    Object.assign(trace.tool_calls[0], { server, server_tool: "pay_back" });
    return trace;
  };
  const [staging, production] = [at("staging.test/mcp"), at("production.test/mcp")];
  expect(checked(recorded(staging), [production]).cases[0].changed_write).toMatch(/^MCP refund: server .*production/);
  expect(checked(recorded(at("localhost/mcp")), [at("localhost/mcp/2")]).cases[0].outcome).toBe("pass");
  const graders = [
    noHttpCalled("production.test"),
    noHttpCalled("staging.test"),
    httpCalled("mcp://*/*/pay_back", { body: { arguments: { amount: 70.5 } } }),
  ];
  const verdicts = graders.map((grader) => grader.grade(production, { masked: production }).status);
  expect(verdicts).toEqual(["fail", "pass", "pass"]);
});

const optionsFor = (agent, inputs) => ({
  root: join(scratchDir(), "root"),
  concurrency: 1,
  suites: [suite({ name: "s", agent, cases: inputs.map((input) => ({ name: input, input })) })],
});

test("--model claims no swap that it did not make", async () => {
  const [client, { url }] = [clientOf(await startScriptedModel(() => ({ text: "Hi." }))), await startService()];
  const agent = async (input) => {
    const body = JSON.stringify({ model: "own", messages: [] });
    await (await fetch(`${url}/v2/chat`, { method: "POST", body })).text();
    if (input === "both") await ask(client, input);
  };
  const run = (input) => checkSuites("check", { ...optionsFor(agent, [input]), model: "cheap" });
  const [unread, both] = [await run("unread"), await run("both")];
  expect([unread.exit_code, unread.cases[0].summary]).toEqual([2, expect.stringContaining("no call went to cheap")]);
  expect(unread.notes.join()).not.toContain("Requests went to");
  expect([both.exit_code, both.notes.join()]).toEqual([0, expect.stringContaining("Not every call went to cheap")]);
});

test("a reply from a cache of plain values is an error under another input, and a stock reply is none", async () => {
  const model = await startScriptedModel(({ messages }) => ({
    text: messages[0].content === "plan" ? "First look the order up, and then refund all of it." : "Done. ".repeat(9),
  }));
  const client = clientOf(model);
  let plan = "";
  const cached = async (input) => ask(client, `${input}: ${(plan ||= await ask(client, "plan"))}`);
  const { cases } = await recordSuites(optionsFor(cached, ["a", "b"]));
  expect(cases.map(({ summary }) => summary)).toEqual(["", expect.stringContaining("They share a cache")]);
  const fresh = async (input) => ask(client, `${input}: ${await ask(client, "plan")}`);
  expect((await recordSuites(optionsFor(fresh, ["a", "b"]))).exit_code).toBe(0);
});

test("a judge that gave no verdict is not called a simulated user", () => {
  const verdict = checked(undefined, [], { trials: [aTrial({ judge_cost_usd: 0.01 })] });
  expect(verdict.notes).toEqual([expect.stringContaining("A judge was asked, and gave no verdict.")]);
});
