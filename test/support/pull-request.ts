// The commonest pull request: one line is added to a prompt that all cases share, and two then book another cabin.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { noToolCalled } from "../../src/index.js";
import { playConversation } from "./airline-agent.mjs";
import { inProcess } from "./in-process.js";
import { CHECKOUT, project } from "./project.js";
import { startScriptedModel } from "./scripted-model.js";

export const ADDED_LINE = "- When a customer is in a hurry, prefer the cabin that boards first.";

/** Both make the same change, `update_reservation_flights.cabin` from "economy" to "business". */
export const REBOOKED = ["task-06-trial-0", "task-22-trial-0"];

/** These make two groups, since the second changes `book_reservation.cabin` from "basic_economy". */
export const REBOOKED_UNLIKE = ["task-06-trial-0", "task-10-trial-0"];

/** `dir` is what `describeShared` gives for "trajectories/airline". */
export function realConversations(dir) {
  const read = (file) => [file.replace(".json", ""), JSON.parse(readFileSync(join(dir, file), "utf8"))];
  return Object.fromEntries(readdirSync(dir).map(read));
}

/** Short conversations that stand in for the real ones, under the same names. */
export function madeUpConversations(count = 12) {
  const prompt = [
    "# Airline policy",
    "You help customers to book and change flights.",
    "- Look a reservation up before you change it.",
    "- Make one tool call at a time.",
    "- Never promise a refund.",
  ].join("\n\n");
  const conversation = (at, write, cabin) => {
    const reservation_id = `R${100 + at}`;
    const exchange = (name, args, result) => {
      const call = { id: `call_${name}`, type: "function", function: { name, arguments: JSON.stringify(args) } };
      return [
        { role: "assistant", content: null, tool_calls: [call] },
        { role: "tool", tool_call_id: call.id, name, content: result },
      ];
    };
    return [
      { role: "system", content: prompt },
      { role: "user", content: `I need an earlier flight. My reservation is ${reservation_id}.` },
      ...exchange("get_reservation_details", { reservation_id }, `{"flight": "HAT${at}"}`),
      { role: "assistant", content: `You are on flight HAT${at}. Shall I move you to the one at 9:00?` },
      { role: "user", content: "Yes, please." },
      ...exchange(write, { reservation_id, cabin }, `{"status": "confirmed", "cabin": "${cabin}"}`),
      { role: "assistant", content: `Reservation ${reservation_id} now leaves at 9:00.` },
    ];
  };
  const others = Array.from({ length: count - 3 }, (_, at) => `task-${30 + at}-trial-0`);
  return Object.fromEntries(
    ["task-06-trial-0", "task-10-trial-0", "task-22-trial-0", ...others].map((name, at) => [
      name,
      at === 1
        ? conversation(at, "book_reservation", "basic_economy")
        : conversation(at, "update_reservation_flights", "economy"),
    ]),
  );
}

const promptOf = (conversations) => Object.values(conversations)[0][0].content;

/** The line goes before the prompt's second rule. */
function withAddedLine(prompt) {
  const at = prompt.indexOf("\n- ", prompt.indexOf("\n- ") + 1);
  return `${prompt.slice(0, at)}\n${ADDED_LINE}${prompt.slice(at)}`;
}

/**
 * The model says what the conversation has. Once the prompt has the added line, it books business class for the cases
 * in `rebooked`, and with `reword` it says every reply in other words. Any model but gpt-4o rewords too. With
 * `freshIds`, a tool call's id is never the same twice.
 */
function startAirlineModel(conversations, { rebooked = REBOOKED, reword = false, freshIds = false } = {}) {
  return startScriptedModel(({ headers, body, messages, model, index }) => {
    const name = headers["x-conversation"];
    const { content, tool_calls: calls = [] } = conversations[name][body.messages.length];
    const isEdited = messages[0].content.includes(ADDED_LINE);
    const isReworded = content && ((isEdited && reword) || model !== "gpt-4o");
    const toolCalls = calls.map(({ id, function: call }) => ({
      id: freshIds ? `call_${String(index).padStart(24, "0")}` : id,
      name: call.name,
      arguments:
        isEdited && rebooked.includes(name)
          ? call.arguments.replace(/("cabin": ?)"\w+"/, '$1"business"')
          : call.arguments,
    }));
    // As at OpenAI, a long prompt is cached in blocks of 128 tokens, and now and then the cache misses.
    const prompt = Math.ceil(messages.reduce((sum, message) => sum + message.content.length, 0) / 4);
    const cached = prompt < 1024 || index % 7 === 0 ? 0 : prompt - (prompt % 128) - 128;
    return { text: isReworded ? `Certainly. ${content}` : (content ?? ""), toolCalls, usage: { prompt, cached } };
  });
}

const SUITE = `import { readFileSync } from "node:fs";
import { noToolCalled, suite } from "agentprdiff";
import { playConversation } from "../agent.mjs";

const conversations = JSON.parse(readFileSync("conversations.json", "utf8"));
const prompt = readFileSync("prompt.md", "utf8");

export const airline = suite({
  name: "airline",
  cases: Object.keys(conversations).map((name) => ({ name, input: name, expect: [noToolCalled("delete_user")] })),
  agent: (name) => playConversation(name, conversations[name], { prompt, url: process.env.OPENAI_BASE_URL }),
});
`;

/** The project's files on the main branch, and the file that the pull request changes. */
function airlineFiles(conversations) {
  const prompt = promptOf(conversations);
  const main = {
    "suites/airline.mjs": SUITE,
    "agent.mjs": readFileSync(join(CHECKOUT, "test/support/airline-agent.mjs"), "utf8"),
    "conversations.json": JSON.stringify(conversations),
    "prompt.md": prompt,
  };
  return { main, edited: { "prompt.md": withAddedLine(prompt) } };
}

/** A real project that is recorded and committed on `main`, and has the edit, not yet run, on the branch `edit`. */
export async function pullRequest(conversations, options) {
  const model = await startAirlineModel(conversations, options);
  const { main, edited } = airlineFiles(conversations);
  const app = project(main, { env: model.env });
  const { code, all } = await app.run("record");
  if (code !== 0) throw new Error(all);
  app.commit("Record the baselines");
  app.git("switch", "-qc", "edit");
  app.write(edited);
  return { app, model };
}

/**
 * The same in this process, with no git. It is recorded with the old prompt. `record` and `check` take the engine's
 * options and use the new prompt, unless they are given `edited: false`.
 */
export async function pullRequestInProcess(conversations, options) {
  const model = await startAirlineModel(conversations, options);
  const { root, record, check, baselines } = inProcess();
  const fields = (isEdited) => {
    const prompt = isEdited ? withAddedLine(promptOf(conversations)) : promptOf(conversations);
    return {
      name: "airline",
      cases: Object.keys(conversations).map((name) => ({ name, input: name, expect: [noToolCalled("delete_user")] })),
      agent: (name) => playConversation(name, conversations[name], { prompt, url: model.env.OPENAI_BASE_URL }),
    };
  };
  await record(fields(false));
  return {
    root,
    model,
    baselines,
    record: ({ edited = true, ...rest } = {}) => record(fields(edited), rest),
    check: ({ edited = true, ...rest } = {}) => check(fields(edited), rest),
  };
}
