// Stands in for Anthropic on loopback, so that the example needs no key. Like a real model, it knows the project's
// habits only from the skill: with no skill, or no word of the README in it, it leaves the README alone.
import { once } from "node:events";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { json } from "node:stream/consumers";
import type { JudgeQuestion } from "agentprdiff";

const SKILL = "add-new-operation";

type Step = { name: string; input: object } | string;
type Request = { model: string; messages: { role: string }[] };

function append(file_path: string, last: string, more: string): Step[] {
  return [
    { name: "Read", input: { file_path } },
    { name: "Edit", input: { file_path, old_string: last, new_string: last + more } },
  ];
}

function script(prompt: string): Step[] {
  const test = "\n\n    def test_minus(self):\n        self.assertEqual(calculator.minus(5, 3), 2)";
  return [
    ...(prompt.includes(SKILL) ? [{ name: "Skill", input: { skill: SKILL } }] : []),
    ...append("calculator.py", "return a * b", "\n\n\ndef minus(a, b):\n    return a - b"),
    ...append("test_calculator.py", "times(2, 3), 6)", test),
    ...(prompt.includes("List it in README.md") ? append("README.md", "`times(a, b)`", "\n- `minus(a, b)`") : []),
    { name: "Bash", input: { command: "python3 -m unittest 2>&1 | tail -n 1" } },
    "I added minus, and the tests pass.",
  ];
}

/** One reply, as the events of a Messages stream. */
function reply(request: Request): { type: string; [field: string]: unknown }[] {
  const at = request.messages.filter(({ role }) => role === "assistant").length;
  const step = script(JSON.stringify(request))[at] ?? "Done.";
  const [content_block, delta, stop_reason] =
    typeof step === "string"
      ? [{ type: "text", text: "" }, { type: "text_delta", text: step }, "end_turn"]
      : [
          { type: "tool_use", id: `toolu_${at}`, name: step.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(step.input) },
          "tool_use",
        ];
  const usage = { input_tokens: 3000 + 200 * at, output_tokens: 50 };
  const message = { id: `msg_${at}`, type: "message", role: "assistant", model: request.model, content: [], usage };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason }, usage },
    { type: "message_stop" },
  ];
}

/** Starts the model, and returns its URL. */
export async function scriptedModel(): Promise<string> {
  const server = createServer(async (request, response) => {
    if (request.url?.split("?")[0] !== "/v1/messages") return void response.writeHead(404).end();
    const events = reply((await json(request)) as Request);
    response.setHeader("content-type", "text/event-stream");
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
}

/** Stands in for a judge: a third of the score each for the code, its test and its line in the README. */
export function scriptedJudge({ texts }: JudgeQuestion): { score: number; reason: string } {
  const parts = ["def minus", "def test_minus", "- `minus"];
  const missing = parts.filter((part) => !texts.run?.includes(part));
  return { score: 1 - missing.length / parts.length, reason: `missing: ${missing.join(", ") || "nothing"}` };
}
