import { describe, expect, test, vi } from "vitest";
import { reviewVerdict } from "../../src/compare/review/from-verdict.js";
import { grader, openaiJudge, semantic } from "../../src/index.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const post = async (url, body) =>
  (
    await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) })
  ).json();

async function modelThat(respond) {
  const model = await startScriptedModel(({ messages }) => ({ text: respond(messages.at(-1).content) }));
  const ask = async (content) => {
    const request = { model: "gpt-4o", messages: [{ role: "user", content }] };
    return (await post(`${model.env.OPENAI_BASE_URL}/chat/completions`, request)).choices[0].message.content;
  };
  return { ask, requests: model.requests };
}

describe("other wording for the same requests", () => {
  const cases = ["steady", "varying"].map((name) => ({ name, input: name }));
  async function recorded(varies) {
    const state = { reply: "It is on its way.", count: 0 };
    const { ask } = await modelThat((input) =>
      varies && input === "varying" ? `Reply no. ${state.count++}` : state.reply,
    );
    const project = inProcess();
    await project.record({ agent: ask, cases }, { repeats: 3 });
    state.reply = "We have sent it, and it should be with you soon.";
    return { ...project, ask, state };
  }

  test("is no change, and rewrites nothing, where another case shows that the suite's wording varies", async () => {
    const { ask, check, record, baselines } = await recorded(true);
    const before = baselines();
    expect(outcomesOf(await check({ agent: ask, cases }, { cases: ["steady"], strict: true }))).toEqual(["pass"]);
    await record({ agent: ask, cases });
    expect(baselines()).toEqual(before);
  });

  test("excuses no edit, no code that changes the output, and no label", async () => {
    const { ask, check, state } = await recorded(true);
    const outcome = async (agent) => outcomesOf(await check({ agent, cases }, { cases: ["steady"] }))[0];
    expect(await outcome((input) => ask(`${input}!`))).toBe("changed");
    expect(await outcome(async (input) => `${await ask(input)} Bye.`)).toBe("changed");
    state.reply = "DENIED";
    expect(await outcome(ask)).toBe("changed");
  });

  test("still fails --strict for an agent that never varied", async () => {
    const { ask, check } = await recorded(false);
    expect((await check({ agent: ask, cases }, { strict: true })).exit_code).toBe(1);
  });
});

describe("a second record of a random agent", () => {
  const cases = ["steady", "varying"].map((name) => ({ name, input: name }));
  async function recorded() {
    const state = { searches: () => ["refund policy"], note: "Paid back", count: 0, prompt: "Help" };
    const model = await startScriptedModel(({ messages }) => {
      const queries = messages[1].content === "varying" ? [`rule ${state.count++}`] : state.searches();
      const toolCalls = queries.map((query) => ({ name: "search", arguments: { query } }));
      return { toolCalls: [...toolCalls, { name: "refund", arguments: { note: state.note } }] };
    });
    const agent = async (content) => {
      const messages = [
        { role: "system", content: state.prompt },
        { role: "user", content },
      ];
      await post(`${model.env.OPENAI_BASE_URL}/chat/completions`, { model: "gpt-4o", messages });
      return "Done";
    };
    const { record, check, baselines } = inProcess();
    const checked = async (change) => {
      Object.assign(state, change);
      return outcomesOf(await check({ agent, cases, reads: ["search"] }, { cases: ["steady"] }))[0];
    };
    const again = async (change) => {
      const before = baselines()["s/steady.json"];
      Object.assign(state, change);
      await record({ agent, cases, reads: ["search"] }, { repeats: 3 });
      return baselines()["s/steady.json"] === before ? "kept" : "rewritten";
    };
    await again();
    return { again, checked };
  }
  const inTurn =
    (...lists) =>
    () =>
      lists.shift();

  test.each([
    ["a reworded query", { searches: () => ["when to refund"] }, "kept"],
    ["one more read in one trial", { searches: inTurn(["a b", "c d"], ["refund policy"], ["refund policy"]) }, "kept"],
    ["one more read in every trial", { searches: () => ["a b", "c d"] }, "rewritten"],
    ["a reworded write", { note: "Kept the money" }, "rewritten"],
    ["an edit", { prompt: "Help more", searches: () => ["when to refund"] }, "rewritten"],
  ])("after %s", async (_, change, result) => {
    expect(await (await recorded()).again(change)).toBe(result);
  });

  test("a reworded query breaks no steady action in a check, and a reworded write does", async () => {
    const { checked } = await recorded();
    expect(await checked({ searches: () => ["when to refund"] })).toBe("pass");
    expect(await checked({ note: "Kept the money" })).toBe("regression");
  });
});

describe("a judge function", () => {
  test("runs again under replay, against its recorded calls", async () => {
    const { ask, requests } = await modelThat((prompt) => (prompt.startsWith("Rate") ? "7" : "Hello there"));
    const closure = { least: 5, prompt: "Rate" };
    const judge = async ({ texts }) => Number(await ask(`${closure.prompt} ${texts.output}`)) >= closure.least;
    const fields = { agent: ask, expect: [semantic("kind", { judge })] };
    const { record, check } = inProcess();
    const replayed = async (options = { replay: true }) => outcomesOf(await check(fields, options))[0];
    await record(fields);
    expect(await replayed()).toBe("pass");
    closure.least = 8;
    expect([await replayed(), await replayed({ replayOrLive: true })]).toEqual(["regression", "regression"]);
    Object.assign(closure, { least: 5, prompt: "Rate this:" });
    expect([await replayed(), requests.length]).toEqual(["error", 2]);
    await record(fields, { replayOrLive: true });
    expect([await replayed(), requests.length]).toEqual(["pass", 3]);
  });

  test("with a version keeps its saved verdicts until that changes", async () => {
    const judge = Object.assign(
      vi.fn(() => true),
      { version: "1" },
    );
    const fields = { agent: () => "Hello", expect: [semantic("kind", { judge })] };
    const { record, check } = inProcess();
    await record(fields);
    judge.mockReturnValue(false);
    expect(outcomesOf(await check(fields, { replay: true }))).toEqual(["pass"]);
    judge.version = "2";
    expect(outcomesOf(await check(fields, { replay: true }))).toEqual(["regression"]);
  });
});

test("under replay, a verdict doesn't stand for another judge than the one that gave it", async () => {
  const { env } = await startScriptedModel(() => ({ text: '{"passed": true, "reason": "Kind"}' }));
  const judgedBy = (model) => {
    const judge = openaiJudge({ model, baseUrl: env.OPENAI_BASE_URL });
    return { agent: () => "Hello", expect: [semantic("kind", { judge })] };
  };
  const { record, check } = inProcess();
  await record(judgedBy("lenient"));
  expect(outcomesOf(await check(judgedBy("lenient"), { replay: true }))).toEqual(["pass"]);
  expect(outcomesOf(await check(judgedBy("stern"), { replay: true }))).toEqual(["error"]);
});

describe("a prompt that quotes a retrieved document", () => {
  async function reviewed(change) {
    const state = { text: "Returns\nRefunds are paid within 30 days.\nKeep the receipt.", rule: "Answer briefly." };
    const store = await startService(() => ({ body: { matches: [{ text: state.text, score: 1 }] } }));
    const { ask } = await modelThat(() => "Yes");
    const agent = async (question) => {
      const { matches } = await (await fetch(`${store.url}/search`)).json();
      return ask(`${state.rule}\nContext: ${matches[0].text}\n${question}`);
    };
    const { record, check } = inProcess();
    await record({ agent });
    Object.assign(state, change);
    const { edits, actions } = reviewVerdict(await check({ agent }));
    const lines = edits.flatMap(({ diff }) => diff.hunks.flatMap((hunk) => hunk.lines));
    const added = lines
      .filter(({ kind }) => kind === "added")
      .map(({ spans }) => spans.map(({ text }) => text).join(""));
    return { added, actions: actions.map(({ kind, name, cases }) => `${kind} ${name}: ${cases[0].text}`) };
  }
  const text = "Returns\nRefunds are paid within two weeks.\nKeep the receipt.";
  const effect = expect.stringMatching(/^result GET \S+\/search: .*30 days.*two weeks/);

  test("shows a changed document as an effect of its request", async () => {
    expect(await reviewed({ text })).toEqual({ added: [], actions: [effect] });
  });

  test("still shows an edit, alone or beside it", async () => {
    expect(await reviewed({ rule: "Answer fully." })).toEqual({ added: ["Answer fully."], actions: [] });
    expect(await reviewed({ rule: "Answer fully.", text })).toEqual({ added: ["Answer fully."], actions: [effect] });
  });
});

test("a live check says what a new ignore keeps from being compared", async () => {
  const shop = await startService();
  const paying = (amount) => async () => void (await post(`${shop.url}/refunds`, { amount }));
  const { record, check } = inProcess();
  await record({ agent: paying(20) });
  const notesFor = async (amount) => (await check({ agent: paying(amount), ignore: ["http_calls.body.amount"] })).notes;
  expect(await notesFor(2000)).toEqual([expect.stringMatching(/ignored: http_calls.body.amount.*amount 20 → 2000/)]);
  expect(await notesFor(20)).toEqual([]);
});

test("a changed number in a tool's result is shown as the tool wrote it", async () => {
  const returning =
    (total) =>
    (_, { trace }) =>
      trace.recordToolCall({ name: "look_up", result: `{"note": "a \\"1.0\\" -2", "items": [{"total": ${total}}]}` });
  const { record, check } = inProcess();
  await record({ agent: returning("10.50") });
  expect(outcomesOf(await check({ agent: returning("10.5") }))).toEqual(["pass"]);
  const { actions } = reviewVerdict(await check({ agent: returning("12.00") }));
  expect(actions[0].title).toContain("total 10.50 → 12.00");
});

test("under --from, an edited custom grader doesn't pass on the verdict that it gave a masked trace", async () => {
  const limitedTo = (most) => ({
    agent: () => "Refunded 20 to 4111111111111111",
    mask: [{ field: "output", pattern: "\\d{16}" }],
    expect: [grader("small", ({ output }) => Number(/\d+/.exec(output)[0]) <= most)],
  });
  const { check } = inProcess();
  const { run } = await check(limitedTo(50));
  expect(outcomesOf(await check(limitedTo(50), { from: run.id }))).toEqual(["new"]);
  expect(outcomesOf(await check(limitedTo(10), { from: run.id }))).toEqual(["error"]);
});
