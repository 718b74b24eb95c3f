import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { parse } from "yaml";
import { CHECKOUT, scratchDir } from "./project.js";

export const ACTION = parse(readFileSync(join(CHECKOUT, "action.yml"), "utf8"));

/** Runs action.yml's steps in a project as GitHub's runner would. It knows only the expressions that the action uses. */
export async function runAction(repo, given = {}, { token = "", env = {}, actionPath = CHECKOUT } = {}) {
  const temp = scratchDir();
  const context = { "github.token": token };
  const expand = (text) => text.replace(/\$\{\{ (\S+) \}\}/g, (_, name) => context[name] ?? "");
  for (const [name, input] of Object.entries(ACTION.inputs)) context[`inputs.${name}`] = expand(input.default);
  for (const [name, value] of Object.entries(given)) {
    if (!(name in ACTION.inputs)) throw new Error(`The action has no input ${name}`);
    context[`inputs.${name}`] = value;
  }
  const holds = (condition) => {
    const [, name, value] = /^(\S+) == '(.*)'$/.exec(condition);
    return context[name] === value;
  };
  const summary = join(temp, "summary.md");
  writeFileSync(summary, "");
  const runner = { GITHUB_ACTIONS: "true", GITHUB_WORKSPACE: repo.dir, GITHUB_ACTION_PATH: actionPath };

  let [code, log] = [0, ""];
  for (const step of ACTION.runs.steps) {
    if (code !== 0 || (step.if && !step.if.split(" && ").every(holds))) continue;
    const [script, output] = [join(temp, `${step.id}.sh`), join(temp, `${step.id}.output`)];
    writeFileSync(script, step.run);
    writeFileSync(output, "");
    const stepEnv = Object.fromEntries(Object.entries(step.env ?? {}).map(([name, value]) => [name, expand(value)]));
    const result = await repo.run([script], {
      command: ["bash", "--noprofile", "--norc", "-eo", "pipefail"],
      cwd: expand(step["working-directory"] ?? "."),
      env: { ...runner, RUNNER_TEMP: temp, GITHUB_OUTPUT: output, GITHUB_STEP_SUMMARY: summary, ...env, ...stepEnv },
    });
    [code, log] = [result.code, log + result.all];
    for (const [, name, value] of readFileSync(output, "utf8").matchAll(/^([^=]+)=(.*)\n/gm)) {
      context[`steps.${step.id}.outputs.${name}`] = value;
    }
  }
  const outputs = Object.fromEntries(Object.entries(ACTION.outputs).map(([name, { value }]) => [name, expand(value)]));
  return { code, log, outputs, summary: readFileSync(summary, "utf8") };
}
