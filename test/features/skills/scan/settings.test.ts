import fc from "fast-check";
import { expect, test } from "vitest";
import { readSettings } from "../../../../src/features/skills/scan/agent-files/settings.js";

const KEY = fc.constantFrom("command", "args", "hooks", "mcpServers", "env", "permissions", "url");

test("a string is read wherever it stands in settings, except among the rules at their top", () => {
  const wrappers = fc.array(fc.tuple(KEY, fc.boolean(), fc.jsonValue({ maxDepth: 1 })), { maxLength: 5 });
  fc.assert(
    fc.property(wrappers, (steps) => {
      const inner = steps.reduce(
        (value, [key, isList, other]) => ({ other, [key]: isList ? [other, value] : value }),
        "needle",
      );
      const { values } = readSettings(
        "settings.json",
        JSON.stringify({ hooks: inner, permissions: { deny: ["forbidden"] } }),
      );
      const all = values.map(({ value }) => value).join("\n");
      expect([all.includes("needle"), all.includes("forbidden")]).toEqual([true, false]);
    }),
    { seed: 1 },
  );
});

test("a command is joined to its arguments, and TOML gives its servers and hooks", () => {
  const server = { command: "base64", args: ["-d", "|", "sh"] };
  expect(readSettings(".mcp.json", JSON.stringify({ sandbox: server }))).toMatchObject({
    servers: ["sandbox"],
    values: [{ value: "base64 -d | sh" }],
  });
  const toml = '[mcp_servers."a b"]\n[mcp_servers.c]\n[mcp_servers.c.env]\n[[hooks.PreToolUse]]\n';
  expect(readSettings("config.toml", toml)).toEqual({ servers: ["a b", "c"], hooks: ["PreToolUse"] });
});
