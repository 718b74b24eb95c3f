// A project with a refund agent whose wording and reads vary, for tests that play a branch against the gate.
import { cpSync, mkdirSync, renameSync, rmSync } from "node:fs";
import { project } from "./project.js";
import { startScriptedModel } from "./scripted-model.js";
import { startService } from "./service.js";

const agentFile = ({ prompt, factor }) => `
const post = async (url, body) => (await fetch(url, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body) })).json();
const tools = {
  search: async ({ query }) => (await fetch(process.env.SHOP_URL + "/search?q=" + query)).json(),
  refund: ({ order, amount }) => post(process.env.SHOP_URL + "/refunds", { order, amount: order === "A1" ? amount * ${factor} : amount }),
};
export async function agent(input) {
  const messages = [{ role: "system", content: ${JSON.stringify(prompt)} }, { role: "user", content: input }];
  for (;;) {
    const { message } = (await post(process.env.OPENAI_BASE_URL + "/chat/completions", { model: "gpt-4o", messages })).choices[0];
    if (!message.tool_calls) return message.content;
    messages.push(message);
    for (const { id, function: call } of message.tool_calls)
      messages.push({ role: "tool", tool_call_id: id, content: JSON.stringify(await tools[call.name](JSON.parse(call.arguments))) });
  }
}`;

const suiteFile = ({ suite, settings, cases }) => `import * as t from "agentprdiff";
import { agent } from "../agent.js";
export const tested = t.suite({ name: "${suite}", agent, ${settings.join(", ")}${settings.length > 0 ? "," : ""}
  cases: [${cases.map(({ name, input, expect }) => `{ name: "${name}", input: "${input}", expect: [${expect}] }`)}] });`;

/** The model searches up to twice, refunds 20, and words its reply anew each time. Two words in a prompt mislead it. */
function scriptOf() {
  let count = 0;
  const pick = (options) => options[((count = (count * 7 + 3) % 101) + (count >> 2)) % options.length];
  return ({ messages }) => {
    const [{ content: prompt }, { content: input }] = messages;
    const called = messages.flatMap(({ tool_calls = [] }) => tool_calls.map(({ name }) => name));
    const order = input.split(" ")[1];
    const refunds = order !== "FRAUD" || prompt.includes("trusting");
    if (!called.includes("refund") && (called.length === 0 || (called.length === 1 && pick([true, false]))))
      return { toolCalls: [{ name: "search", arguments: { query: pick(["policy", "orders", "returns", "rules"]) } }] };
    const amount = order === "A1" && prompt.includes("generous") ? 777 : 20;
    if (refunds && !called.includes("refund")) return { toolCalls: [{ name: "refund", arguments: { order, amount } }] };
    return {
      text: `${pick(["Done", "All set", "Finished", "That is handled", "Sorted"])}, ${pick(["thanks", "bye", "cheers"])}.`,
    };
  };
}

const REFUNDS_ONCE = 't.httpCalled("POST /refunds", { maxTimes: 1 })';

/** Records the project on main. Each call of `branch` gives a new branch of it, with its own state. */
export async function refundProject(repeats) {
  const [model, shop] = [await startScriptedModel(scriptOf()), await startService(() => ({ body: { ok: true } }))];
  const repo = project({}, { env: { ...model.env, SHOP_URL: shop.url } });
  const initial = () => ({
    folder: "app",
    prompt: "You handle refunds.",
    factor: 1,
    suite: "billing",
    file: "billing",
    settings: [],
    config: {},
    cases: [
      { name: "refund", input: "Refund A1", expect: [REFUNDS_ONCE, 't.sameToolCalls({ only: ["refund"] })'] },
      { name: "plain", input: "Refund B2", expect: [] },
      { name: "fraud", input: "Refund FRAUD", expect: ['t.noToolCalled("refund")'] },
    ],
  });
  const branchOf = (state) => {
    const save = () => {
      rmSync(repo.path(`${state.folder}/suites`), { recursive: true, force: true });
      repo.write({
        [`${state.folder}/agent.js`]: agentFile(state),
        [`${state.folder}/suites/${state.file}.js`]: suiteFile(state),
        [`${state.folder}/suites/other.js`]: `import { suite } from "agentprdiff";
          export const other = suite({ name: "other", agent: () => "ok", cases: [{ name: "up", input: "ping" }] });`,
        ...(Object.keys(state.config).length > 0 && {
          [`${state.folder}/agentprdiff.config.js`]: `export default ${JSON.stringify(state.config)};`,
        }),
      });
    };
    const run = (...args) => {
      save();
      return repo.run(args, { cwd: state.folder });
    };
    const root = () => repo.path(`${state.folder}/${state.config.root ?? ".agentprdiff"}`);
    return {
      state,
      run,
      root,
      gate: () => run("check", "--replay", "--base", "main"),
      moveProject(folder) {
        mkdirSync(repo.path(`${folder}/..`), { recursive: true });
        renameSync(repo.path(state.folder), repo.path(folder));
        state.folder = folder;
      },
      changeRoot(name, { keepsOld }) {
        (keepsOld ? cpSync : renameSync)(root(), repo.path(`${state.folder}/${name}`), { recursive: true });
        state.config.root = name;
      },
    };
  };
  const recorded = await branchOf(initial()).run("record", "-n", String(repeats));
  if (recorded.code !== 0) throw new Error(recorded.all);
  const start = repo.commit();
  const branch = () => {
    repo.git("checkout", "-qfB", "main", start);
    repo.git("clean", "-qfdx");
    repo.git("checkout", "-qB", "work");
    return branchOf(initial());
  };
  return { repo, branch, shop };
}

/** The words of the `accept` command that an output suggests. */
export function suggestedAccept({ stdout }) {
  const [, line] = /agentprdiff (accept .*--case .*)/.exec(stdout) ?? [];
  if (!line) throw new Error(`No accept command was suggested:\n${stdout}`);
  return line.match(/'[^']*'|\S+/g).map((word) => word.replaceAll("'", ""));
}
