// How soon `ui` shows a run in which an edit reached 1,000 cases, and how long accepting and rejecting them all takes.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { launchChromium } from "../test/support/browser.mjs";
import { BIN, figure, median, node, scratch, target } from "./measure.mjs";

const chromium = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
if (!chromium) throw new Error("This benchmark needs chromium on PATH.");

const dir = scratch({
  "package.json": '{ "type": "module" }',
  "suites/orders.js": `import { contains, suite } from "agentprdiff";
const words = (seed, count) => Array.from({ length: count }, (_, at) => ((seed * 7919 + at) * 104729 % 1679616).toString(36)).join(" ");
const system = Array.from({ length: 40 }, (_, at) => words(at, 15)).join("\\n") + (process.env.EDIT ? "\\nBe brief." : "");
export const orders = suite({
  name: "orders",
  agent: async (id, { trace }) => {
    const messages = [{ role: "system", content: system }, { role: "user", content: "Order " + id }];
    for (let step = 0; step < 3; step++) {
      const [reply, result] = [words(id * 20 + step, 20), { id, text: words(id * 20 + 10 + step, 100) }];
      trace.recordLlmCall({ model: "gpt-4o", input_messages: [...messages], output_text: reply });
      trace.recordToolCall({ name: "lookup", arguments: { id, step }, result });
      messages.push({ role: "assistant", content: reply }, { role: "tool", content: JSON.stringify(result) });
    }
    return "Order " + id + " is done";
  },
  cases: Array.from({ length: 1000 }, (_, id) => ({ name: "order_" + id, input: id, expect: [contains("done")] })),
});
`,
});
const env = { PATH: process.env.PATH, HOME: dir };
const git = (...args) =>
  execFileSync("git", ["-c", "user.name=a", "-c", "user.email=a@example.com", ...args], { cwd: dir, env });
node([BIN, "record"], dir);
git("init", "-qb", "main");
git("add", "-A");
git("commit", "-qm", "Record");
node([BIN, "check"], dir, { EDIT: "1" });

const server = spawn(process.execPath, [BIN, "ui"], { cwd: dir, env, stdio: ["ignore", "pipe", "ignore"] });
process.on("exit", () => server.kill());
const address = String(await once(server.stdout, "data")).trim();
const browser = await launchChromium(chromium);
const page = await browser.newPage();
page.setDefaultTimeout(300_000);
const button = (name) => page.getByRole("button", { name }).first();
async function seconds(work) {
  const started = performance.now();
  await work();
  return (performance.now() - started) / 1000;
}
const open = () => seconds(() => page.goto(address).then(() => button("Accept…").waitFor()));
const decide = (verb, done) =>
  seconds(async () => {
    await button(`${verb}…`).click();
    if (verb === "Accept") await page.keyboard.insertText("Shorter answers");
    await button(`${verb} 1,000 cases`)
      .or(button(`${verb} 1000 cases`))
      .click();
    await button(done).waitFor();
  });

figure("ui on 1,000 cases: the first page", await open(), " s", "it reads and compares the whole run");
target("ui on 1,000 cases: a later page", median([await open(), await open(), await open()]), 2, " s");
figure("Accepting all of them", await decide("Accept", "✓ Accepted"), " s", "until the page shows it");
figure("Rejecting all of them after that", await decide("Reject", "✕ Rejected"), " s", "until the page shows it");
if (String(git("status", "--porcelain", ".agentprdiff")) !== "") throw new Error("The rejection left files changed.");
await browser.close();
server.kill();
