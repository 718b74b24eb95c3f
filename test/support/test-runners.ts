import { execSync } from "node:child_process";
import { cpSync, existsSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { CHECKOUT, project } from "./project.js";
import { startScriptedModel } from "./scripted-model.js";
import { startService } from "./service.js";

const { dependencies } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
const PROGRAMS = { vitest: ["vitest/vitest.mjs", "run"], jest: ["jest/bin/jest.js"] };

/** Jest is 280 packages, which every install from a git URL would fetch if it were a development dependency. */
function installJest() {
  const version = "30.5.2";
  const folder = join(CHECKOUT, `node_modules/.cache/jest-${version}`);
  if (!existsSync(join(folder, "package-lock.json")))
    execSync(`npm install --prefix "${folder}" --ignore-scripts --no-audit --no-fund jest@${version}`);
  return join(folder, "node_modules/jest");
}

/** It makes its client as it loads, asks the model, and then refunds through a REST service. */
export const refundAgent = ({ amount = 70.5, system = "You refund orders.", top = "", isCommonJs = false } = {}) => `
${isCommonJs ? 'const OpenAI = require("openai");' : 'import OpenAI from "openai";'}
const client = new OpenAI();
const shop = process.env.SHOP_URL;
if (!process.env.SHOP_API_KEY) throw new Error("The shop needs its key.");
${top}
${isCommonJs ? "exports.agent =" : "export const agent ="} async (order) => {
  const messages = [{ role: "system", content: ${JSON.stringify(system)} }, { role: "user", content: order }];
  const { choices } = await client.chat.completions.create({ model: "gpt-4o", messages });
  const headers = { "content-type": "application/json", authorization: "Bearer " + process.env.SHOP_API_KEY };
  await fetch(shop + "/refunds", { method: "POST", headers, body: JSON.stringify({ order, amount: ${amount} }) });
  return choices[0].message.content;
};
`;

/** A project with a test runner, a model and a shop. The package is copied in, since a runner treats a link as source. */
export async function runnerProject(runner, files) {
  const model = await startScriptedModel(({ messages }) => ({ text: `Refunded ${messages.at(-1).content}.` }));
  const shop = await startService(() => ({ body: { ok: true } }));
  const packages = [...Object.keys(dependencies), "openai", "vitest"];
  const made = project(files, { packages, env: { OPENAI_BASE_URL: model.env.OPENAI_BASE_URL, NO_COLOR: "1" } });
  for (const entry of ["dist", "package.json"])
    cpSync(join(CHECKOUT, entry), made.path(`node_modules/agentprdiff/${entry}`), { recursive: true });
  if (runner === "jest") symlinkSync(installJest(), made.path("node_modules/jest"), "junction");
  const [program, ...words] = PROGRAMS[runner];
  const command = [process.execPath, made.path(`node_modules/${program}`), ...words];
  const keys = { OPENAI_API_KEY: model.env.OPENAI_API_KEY, SHOP_URL: shop.url, SHOP_API_KEY: "shop-key-0123456789abc" };

  /** Resolves to the run's output, each test's status by its name, and each failed test's message. */
  const runTests = async (args, env) => {
    const file = join(made.home, `${crypto.randomUUID()}.json`);
    const flags = runner === "vitest" ? ["--reporter=default", "--reporter=json"] : ["--json"];
    const result = await made.run([...flags, `--outputFile=${file}`, ...args], { command, env });
    if (!existsSync(file)) throw new Error(result.all);
    const tests = JSON.parse(readFileSync(file, "utf8")).testResults.flatMap((one) => one.assertionResults);
    const byName = (pick) => Object.fromEntries(tests.map((one) => [one.title, pick(one)]));
    return { ...result, statuses: byName((one) => one.status), messages: byName((one) => one.failureMessages.join()) };
  };
  return {
    ...made,
    model,
    shop,
    keys,
    live: (args = [], env = {}) => runTests(args, { ...keys, ...env }),
    /** No key is set, and neither is the shop's address. */
    replay: (args = [], env = {}) => runTests(args, { AGENTPRDIFF_REPLAY: "1", ...env }),
    /** Says what the model and the shop have received since the last call. */
    traffic: () => ({ model: model.requests.splice(0).length, shop: shop.seen() }),
    baselines: () => made.list(".agentprdiff/baselines").filter((file) => file.endsWith(".json")),
    async lastRun() {
      const { stdout, all } = await made.run("report --format json");
      if (!stdout.startsWith("{")) throw new Error(all);
      return JSON.parse(stdout).cases.map((one) => `${one.suite_name}/${one.case_name}: ${one.outcome}`);
    },
  };
}
