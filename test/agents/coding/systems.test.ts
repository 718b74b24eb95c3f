import fc from "fast-check";
import { expect, test } from "vitest";
import { accessOf } from "../../../src/agents/coding/access.js";
import { Replacements, stablePaths } from "../../../src/agents/coding/normalise.js";
import { agentNamed } from "../../../src/agents/coding/table.js";
import { scrubOwnEnv } from "../../support/coding-trial.js";
import { rounds } from "../../support/damage.js";

const under = (root, slash) => {
  const folders = Object.fromEntries(["workspace", "home", "tmp"].map((name) => [name, root + slash + name]));
  return stablePaths({ root, folders });
};

test("a trial's paths on Windows and macOS are stored as on Linux", () => {
  const windows = under(String.raw`C:\Temp\trial-1`, "\\");
  const spellings = [
    String.raw`C:\Temp\trial-1\workspace\src\a.py`,
    "C:/Temp/trial-1/workspace/src/a.py",
    "/c/Temp/trial-1/workspace/src/a.py",
  ];
  for (const path of spellings) expect(windows.text(`read "${path}" \\d`)).toBe('read "/workspace/src/a.py" \\d');
  expect(under("/private/var/t", "/").text("/private/var/t/home /var/t/home")).toBe("/home/agent /home/agent");
});

test("a backslash after a POSIX path stays", () => {
  expect(under("/t/x1", "/").text(String.raw`printf '/t/x1/workspace\n/t/x1/home'`)).toBe(
    String.raw`printf '/workspace\n/home/agent'`,
  );
});

test("a login that is passed with backslashes is used in place of a stand-in key", () => {
  scrubOwnEnv();
  const options = { baseUrl: "http://127.0.0.1:1", passHome: [String.raw`~\.codex\auth.json`] };
  expect(accessOf(agentNamed("codex"), options).key).toBeUndefined();
});

test.each([
  ["pi", "groq/m", "GROQ_API_KEY"],
  ["pi", "huggingface/org/m", "HF_TOKEN"],
  ["pi", "azure/m", "AZURE_OPENAI_API_KEY"],
  ["opencode", "azure/m", "AZURE_API_KEY"],
  ["opencode", "moonshotai/m", "MOONSHOT_API_KEY"],
])("%s on %s takes its key from %s, as it does by itself", (agent, model, variable) => {
  scrubOwnEnv({ [variable]: "key" });
  expect(accessOf(agentNamed(agent), { model, passEnv: [variable] }).key).toEqual({ variable, value: "key" });
});

test("one vendor's key never goes to another", () => {
  scrubOwnEnv({ OPENAI_API_KEY: "openai-key", ANTHROPIC_API_KEY: "anthropic-key" });
  const wayOf = (options) => {
    const { key, upstream } = accessOf(agentNamed("opencode"), { executable: "agent", ...options });
    return [key?.value, upstream];
  };
  expect(wayOf({ model: "anthropic/claude" })).toEqual(["anthropic-key", "https://api.anthropic.com/v1"]);
  expect(wayOf({ model: "together/llama" })).toEqual([undefined, undefined]);
  expect(wayOf({ model: "anthropic/claude", baseUrl: "http://127.0.0.1:1" })).toEqual([
    "openai-key",
    "http://127.0.0.1:1",
  ]);
});

test("a key that our proxy can't add must be passed by name, and then the network can't be closed", () => {
  scrubOwnEnv({ AZURE_API_KEY: "key" });
  const access = (options) => accessOf(agentNamed("opencode"), { model: "azure/m", ...options });
  expect(() => access({})).toThrow("--pass-env AZURE_API_KEY");
  expect(access({ passEnv: ["AZURE_API_KEY"] })).toMatchObject({ upstream: undefined, isKeyPassed: true });
  expect(() => access({ passEnv: ["AZURE_API_KEY"], network: "model" })).toThrow("the network can't be closed");
});

test("any text keeps all but what is replaced, whatever characters that has", () => {
  const words = fc.string({ unit: fc.constantFrom(..."ab$&1\\.*(/ \n") });
  const property = fc.property(words, words, words, (before, inner, after) => {
    const replacements = new Replacements();
    replacements.add(`<${inner}>`, "$&");
    expect(replacements.value([`${before}<${inner}>${after}`])).toEqual([`${before}$&${after}`]);
  });
  fc.assert(property, rounds(200));
});
