import { readdirSync, readFileSync } from "node:fs";
import { extname, join } from "node:path";
import { expect, test } from "vitest";
import { describeShared } from "../support/shared.js";
import { replayTrial, runTrial } from "./trials.js";

const TYPES = {
  ".json": "application/json",
  ".sse": "text/event-stream",
  ".bin": "application/vnd.amazon.eventstream",
};
const PATHS = {
  "openai-chat": "/v1/chat/completions",
  "openai-responses": "/v1/responses",
  anthropic: "/v1/messages",
  gemini: "/v1beta/models/m:generateContent",
  bedrock: "/model/m/converse",
};
const masks = ["output_text", "reasoning", "tool_calls.arguments"].map((field) => ({
  field: `llm_calls.${field}`,
  pattern: "[A-Z][a-z]{4,}",
}));
const replyOf = ({ trace }) => ({ ...trace.llm_calls[0], timestamp: "", start_ms: 0 });

describeShared("real responses, recorded under masks", "wire", (dir) => {
  const files = Object.keys(PATHS).flatMap((wire) => readdirSync(join(dir, wire)).map((file) => [wire, file]));
  test.each(files)("%s/%s replays byte for byte, and under masks as the same call", async (wire, file) => {
    const init = {
      status: Number(/error-(\d+)/.exec(file)?.[1] ?? 200),
      headers: { "content-type": TYPES[extname(file)] },
    };
    const body = JSON.stringify({ model: "m", messages: [], contents: [], input: [] });
    const request = { url: `http://127.0.0.1${PATHS[wire]}`, method: "POST", headers: new Headers(), body };
    const bytes = readFileSync(join(dir, wire, file));
    let read = Buffer.of();
    const agent = async (_, { channel }) => {
      read = Buffer.from(await (await channel.send(request, async () => new Response(bytes, init))).arrayBuffer());
    };
    await replayTrial(agent, await runTrial(agent));
    expect(read.toString("latin1")).toBe(bytes.toString("latin1"));

    const { output_text, reasoning = "", tool_calls } = replyOf(await runTrial(agent));
    const said = JSON.stringify([output_text, reasoning, tool_calls.map((call) => call.arguments)]);
    const live = await runTrial(agent, { masks });
    const words = said.match(/[A-Z][a-z]{4,}/g) ?? [];
    expect(words.filter((word) => new RegExp(`(?<!\\w)${word}(?!\\w)`).test(live.text))).toEqual([]);
    expect(replyOf(await replayTrial(agent, live, { masks }))).toEqual(replyOf(live));
  });
});
