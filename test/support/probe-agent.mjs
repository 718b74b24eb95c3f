// Stands in for Claude Code. It really runs the prompt's `$ command` lines, a turn each, and prints that agent's events.
// `$2 command` runs only in the second start, counted in the folder STARTS. `say TEXT` is its last message.
import { spawnSync } from "node:child_process";
import { mkdirSync, readFileSync, writeSync } from "node:fs";

if (process.argv.includes("--version")) {
  console.log("9.9.9 (Claude Code)");
  process.exit(0);
}
const emit = (event) => writeSync(1, `${JSON.stringify(event)}\n`);
const usage = { input_tokens: 100, output_tokens: 10 };
const prompt = readFileSync(0, "utf8");
const flag = (name) => process.argv[process.argv.indexOf(name) + 1];

function startNumber() {
  for (let number = 1; process.env.STARTS; number++) {
    if (mkdirSync(`${process.env.STARTS}/${number}`, { recursive: true })) return number;
  }
  return 1;
}

function finish(fields, turns) {
  emit({ type: "result", subtype: "success", is_error: false, total_cost_usd: turns / 100, ...fields });
  process.exit(0);
}

let turns = 0;
function speak(block) {
  emit({ type: "assistant", message: { id: `m${++turns}`, model: flag("--model"), usage, content: [block] } });
}

emit({ type: "system", subtype: "init", model: flag("--model") });
if (process.env.LOGIN === "refused") finish({ is_error: true, api_error_status: 401, result: "Invalid API key" }, 0);
if (flag("--tools") === "") {
  const result = JSON.stringify({ summary: "Judged by the agent.", improvements: [] });
  speak({ type: "text", text: result });
  finish({ result }, 1);
}
const start = String(startNumber());
const env = { ...process.env, AGENT_ARGS: process.argv.slice(2).join(" ") };
for (const [, only, command] of prompt.matchAll(/^\$(\d*) (.+)$/gm)) {
  if (only && !only.includes(start)) continue;
  if (turns >= Number(flag("--max-turns"))) finish({ subtype: "error_max_turns" }, turns);
  speak({ type: "tool_use", id: `t${turns + 1}`, name: "Bash", input: { command } });
  const { status, stdout } = spawnSync("sh", ["-c", `exec 2>&1; ${command}`], { encoding: "utf8", env });
  const content = status === 0 ? stdout : `Exit code ${status}\n${stdout}`;
  emit({
    type: "user",
    message: { content: [{ type: "tool_result", tool_use_id: `t${turns}`, content, is_error: status !== 0 }] },
  });
}
const result = /^say (.+)$/m.exec(prompt)?.[1] ?? "RESULT: success";
speak({ type: "text", text: result });
finish({ result }, turns);
