import { spawnSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { codexSpec } from "../../../src/agents/coding/codex/index.js";

const READ =
  "import json, sys, tomllib; json.dump([tomllib.loads(t) for t in json.load(sys.stdin.buffer)], sys.stdout)";

test("Codex's settings are TOML that holds any server's names and values", ({ skip }) => {
  skip(spawnSync("python3", ["-c", "import tomllib"]).status !== 0, "it needs Python 3.11, for its TOML parser");
  const text = fc.string({
    unit: fc.oneof(fc.constantFrom(..."\"'\\\n\t\0\x7f.=#{é😀"), fc.string({ unit: "binary", maxLength: 1 })),
  });
  const server = fc.record({ command: text, args: fc.array(text), env: fc.dictionary(text, text) });
  const all = fc.sample(fc.dictionary(text, server, { maxKeys: 2 }), { seed: 1, numRuns: 60 });
  const files = all.map(
    (mcpServers) =>
      codexSpec.launch({ mcpServers, plugins: [], workspace: "/w", home: "/h", homeHas: () => false }).homeFiles[
        ".codex/config.toml"
      ],
  );
  const { stdout, stderr } = spawnSync("python3", ["-c", READ], { input: JSON.stringify(files), encoding: "utf8" });
  expect(stderr).toBe("");
  expect(JSON.parse(stdout).map((settings) => settings.mcp_servers)).toEqual(all);
});
