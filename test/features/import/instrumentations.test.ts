import { expect, test } from "vitest";
import { readTraces } from "../../../src/features/import/read.js";
import { attributes, CHAT, exported, span, usage } from "../../support/otlp.js";

const traceOf = (...spans) =>
  readTraces([{ file: "a.json", text: JSON.stringify(exported(...spans)) }]).traces[0].trace;

test.each([
  ["Anthropic", [{ role: "thinking", content: "Hm" }, { content: "It has " }, { content: "shipped." }]],
  ["openai", [{ content: "It has shipped." }, { content: "A second choice." }]],
  ["openai", [{ refusal: "It has shipped." }]],
])("OpenLLMetry's reply from %s is its first choice, without the thinking: %j", (system, completion) => {
  const flat = completion.flatMap((item, at) =>
    Object.entries(item).map(([key, text]) => [`gen_ai.completion.${at}.${key}`, text]),
  );
  const values = { ...CHAT, "gen_ai.system": system, ...Object.fromEntries(flat) };
  expect(traceOf(span(1, 0, values)).output).toBe("It has shipped.");
});

const event = (name, body) => ({ name, attributes: attributes({ "gen_ai.event.content": JSON.stringify(body) }) });

test("a developer's message is read from its event", () => {
  const events = ["developer", "user"].map((role) => event(`gen_ai.${role}.message`, { content: role }));
  const [call] = traceOf(span(1, 0, CHAT, { events })).llm_calls;
  expect(call.input_messages.map(({ content }) => content)).toEqual(["developer", "user"]);
});

test.each(["spans", "events"])("ADK's messages are read from its %s, and its thoughts count as output", (place) => {
  const asked = { role: "user", parts: [{ text: "Where is order 7?", function_call: null }] };
  const reply = { role: "model", parts: [{ text: null, function_call: { name: "lookup", args: { order: 7 } } }] };
  const inSpan = (value) => JSON.stringify(place === "spans" ? value : {});
  const inEvent = (content) => ({ content: place === "events" ? content : "<elided>" });
  const outer = span(1, 0, {
    "gen_ai.request.model": "gemini-2.5-flash",
    "gcp.vertex.agent.llm_request": inSpan({ config: { system_instruction: "Be brief." }, contents: [asked] }),
    "gcp.vertex.agent.llm_response": inSpan({ content: reply }),
    "gen_ai.usage.experimental.reasoning_tokens": 30,
    ...usage(10, 5),
  });
  const events = [
    event("gen_ai.system.message", inEvent("Be brief.")),
    event("gen_ai.user.message", inEvent(asked)),
    event("gen_ai.choice", { ...inEvent(reply), index: 0 }),
  ];
  const inner = span(2, 1, { "gen_ai.operation.name": "generate_content", ...usage(10, 5) }, { events });
  expect(traceOf(outer, inner).llm_calls).toMatchObject([
    {
      input_messages: [
        { role: "system", content: "Be brief." },
        { role: "user", content: "Where is order 7?" },
      ],
      tool_calls: [{ name: "lookup", arguments: { order: 7 } }],
      completion_tokens: 35,
      reasoning_tokens: 30,
    },
  ]);
});
