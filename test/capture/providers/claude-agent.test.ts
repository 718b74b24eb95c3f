import fc from "fast-check";
import { expect, test } from "vitest";
import { withoutSessionFacts } from "../../../src/capture/providers/wire/claude-agent.js";
import { claudeAgentValuesIn } from "../../../src/capture/volatile/claude-agent.js";

const text = (content) => ({ type: "text", text: content });
const context = (sections) =>
  `<system-reminder>\nAs you answer the user's questions, you can use the following context:\n${sections}</system-reminder>`;
const request = ({ word, count, inGit }, { prompt = "Hi", rules = "" } = {}) => {
  const sections = (inGit ? `# gitStatus\nThis is the git status at the start.\n\n?? ${word}\n` : "") + rules;
  return {
    metadata: { user_id: JSON.stringify({ device_id: word, session_id: word }) },
    system: [text(`x-anthropic-billing-header: cc_version=${count};`), text("Be brief.")],
    messages: [
      { role: "user", content: [...(sections ? [text(context(sections))] : []), text(prompt)] },
      { role: "system", content: ` - Is a git repository: ${inGit}\n - OS Version: ${word}\nGo on.` },
      { role: "user", content: `<usage>subagent_tokens: ${count}\ntool_uses: 1\nduration_ms: ${count}</usage>` },
    ],
  };
};
const session = fc.record({ word: fc.stringMatching(/^[\w .]*$/), count: fc.nat(), inGit: fc.boolean() });

test("two sessions of the Claude Agent SDK differ only in what the developer wrote", () => {
  const property = fc.property(
    session,
    session,
    fc.constantFrom("", "# claudeMd\nNo refunds.\n"),
    (one, other, rules) => {
      const kept = withoutSessionFacts(request(one, { rules }));
      expect(withoutSessionFacts(request(other, { rules }))).toEqual(kept);
      expect(withoutSessionFacts(request(other, { rules, prompt: "Bye" }))).not.toEqual(kept);
      expect(withoutSessionFacts(request(other, { rules: "# claudeMd\nRefund all.\n" }))).not.toEqual(kept);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("another program's request keeps its user and its text", () => {
  const body = { metadata: { user_id: '{"session_id":1}' }, system: [text("Platform: shop")], messages: [] };
  expect(withoutSessionFacts(body)).toBe(body);
});

test("a subagent's id and the session's folders are volatile", () => {
  const said =
    "agentId: a23e32ca71bbd7f94 (internal)\noutput_file: /tmp/c/-app/61b4/tasks/a23e.output\nmemory at `/h/-app/memory/`";
  expect(claudeAgentValuesIn(said).map(({ value }) => value)).toEqual([
    "a23e32ca71bbd7f94",
    "/tmp/c/-app/61b4",
    "/h/-app",
  ]);
});
