import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import { CHECKOUT, project } from "../support/project.js";

const SCRIPT = `
  import { setTimeout as sleep } from "node:timers/promises";
  import { check, record, suite } from "${pathToFileURL(CHECKOUT)}dist/index.js";
  const seen = [];
  const agent = (ms) => () => sleep(ms).then(() => (seen.push([process.env.OPENAI_API_KEY, process.env.SETTING]), "ok"));
  const suites = (ms) => [suite({ name: "s", agent: agent(ms), cases: [{ name: "one", input: "" }] })];
  const before = JSON.stringify(process.env);
  await record({ suites: suites(0) });
  const results = await Promise.all([50, 400].map((ms) => check({ replay: true, suites: suites(ms) })));
  console.log(JSON.stringify({ seen, codes: results.map((one) => one.exitCode), isRestored: JSON.stringify(process.env) === before }));
`;

test.each([
  ["the environment", { OPENAI_API_KEY: "real-key-0123456789" }, ""],
  [".env", {}, "OPENAI_API_KEY=real-key-0123456789"],
])("two replays that overlap never see the key in %s, and leave no variable behind", async (_, env, line) => {
  const p = project({
    "main.mjs": SCRIPT,
    ".env": `SETTING=on\n${line}\n`,
    "agentprdiff.config.mjs": "export default {};",
  });
  const { stdout } = await p.run("main.mjs", { env, command: [process.execPath] });
  const replayed = [expect.not.stringContaining("real-key"), "on"];
  expect(JSON.parse(stdout)).toEqual({
    seen: [["real-key-0123456789", "on"], replayed, replayed],
    codes: [0, 0],
    isRestored: true,
  });
});
