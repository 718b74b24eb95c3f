// How soon a report of 1,000 cases can be used, in Chromium: from opening the file until a search has found one case
// and its trace is painted.
import { existsSync, statSync } from "node:fs";
import { delimiter, join } from "node:path";
import { pathToFileURL } from "node:url";
import { launchChromium } from "../test/support/browser.mjs";
import { BIN, median, node, scratch, target } from "./measure.mjs";

const chromium = process.env.PATH.split(delimiter)
  .map((folder) => join(folder, "chromium"))
  .find(existsSync);
if (!chromium) throw new Error("This benchmark needs chromium on PATH.");

// Each case has 20 steps and about 11 KB of text that no other case has. One in five changes.
const dir = scratch({
  "package.json": '{ "type": "module" }',
  "suites/orders.js": `import { contains, suite } from "agentprdiff";
const words = (seed, count) => Array.from({ length: count }, (_, at) => ((seed * 7919 + at) * 104729 % 1679616).toString(36)).join(" ");
export const orders = suite({
  name: "orders",
  agent: async (id, { trace }) => {
    const isChanged = process.env.CHANGED && id % 5 === 0;
    const messages = [{ role: "system", content: words(0, 600) }, { role: "user", content: "Order " + id }];
    for (let step = 0; step < 10; step++) {
      const [reply, result] = [words(id * 20 + step, 20), { id, text: words(id * 20 + 10 + step, 200) }];
      const usage = { prompt_tokens: 900 + 300 * step, completion_tokens: 40, cost_usd: 0.001, latency_ms: 400 };
      trace.recordLlmCall({ model: "gpt-4o", input_messages: [...messages], output_text: reply, ...usage });
      trace.recordToolCall({ name: "lookup", arguments: { id, step: isChanged && step === 6 ? -1 : step }, result });
      messages.push({ role: "assistant", content: reply }, { role: "tool", content: JSON.stringify(result) });
    }
    return "Order " + id + (isChanged ? " is lost" : " is done");
  },
  cases: Array.from({ length: 1000 }, (_, id) => ({ name: "order_" + id, input: id, expect: [contains("done")] })),
});
`,
});
node([BIN, "record"], dir);
node([BIN, "check", "--no-fail-on", "--html-out", "report.html"], dir, { CHANGED: "1" });
const file = join(dir, "report.html");

const browser = await launchChromium(chromium);
const times = [];
for (let round = 0; round < 5; round++) {
  const page = await browser.newPage();
  const started = performance.now();
  await page.goto(pathToFileURL(file).href);
  await page.keyboard.press("/");
  await page.keyboard.insertText("Order 995 is lost");
  await page.keyboard.press("Enter");
  const title = await page.evaluate(async () => {
    await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
    return document.querySelector(".line.added") && document.querySelector("h2").textContent;
  });
  times.push(performance.now() - started);
  if (title !== "orders / order_995") throw new Error(`The search led to '${title}'`);
  await page.close();
}
await browser.close();
const size = `${(statSync(file).size / 2 ** 20).toFixed(1)} MiB`;
target("1,000-case HTML report: open, search its traces, show a diff", median(times), 2000, " ms", size);
