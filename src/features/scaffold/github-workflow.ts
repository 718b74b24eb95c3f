import { existsSync } from "node:fs";
import { join } from "node:path";
import { findDependency, findNearest, type Project, pathFrom } from "./project.js";
import type { Recipe } from "./recipes.js";
import { setupSteps } from "./setup-steps.js";
import { fill } from "./template.js";

export interface WorkflowNeeds {
  /** A live run reads its API keys from these variables. */
  keys: readonly string[];
  replays: boolean;
  mayRunPython: boolean;
  rootFlag: string;
}

const secretLine = (key: string): string => `${key}: \${{ secrets.${key} }}`;
const yamlText = (text: string): string => (/^[\w ./=-]+$/.test(text) ? text : JSON.stringify(text));
const yamlTable = (name: string, lines: readonly string[]): string =>
  lines.length === 0 ? "" : [`${name}:`, ...lines].join("\n  ");

/** Each project of a repository has a workflow of its own, named after its folder. */
function workflowName({ dir, top }: Project): string {
  return ["agentprdiff", ...(pathFrom(top, dir).match(/[\p{L}\p{N}_]+/gu) ?? [])].join("-");
}

/** GitHub reads workflows only at the top of a repository. */
export function workflowPath(project: Project): string {
  return join(project.top, ".github", "workflows", `${workflowName(project)}.yml`);
}

/** A workspace's packages may be in its own node_modules or in the shared one, so this looks where they are now. */
function actionPath(project: Project): string {
  const installed = "node_modules/agentprdiff";
  const isPlugAndPlay = existsSync(join(project.installDir, ".pnp.cjs"));
  const expected = isPlugAndPlay ? project.installDir : (findDependency(project, "agentprdiff")?.folder ?? project.dir);
  return `./${pathFrom(project.top, join(findNearest(project, [installed])?.folder ?? expected, installed))}`;
}

export function githubWorkflow(project: Project, needs: WorkflowNeeds): string {
  const { keys, replays, rootFlag } = needs;
  const name = workflowName(project);
  const env = yamlTable("env", keys.map(secretLine));
  const args = `${replays ? "--replay" : ""}${rootFlag}`.trim();
  const forks = env ? "A fork gets no secret, so its check fails." : "That needs no key.";
  const folder =
    project.dir !== project.top && `working-directory: ${JSON.stringify(pathFrom(project.top, project.dir))}`;
  const inputs = [args && `args: ${yamlText(args)}`, folder, folder && `comment-key: ${name.slice(-50)}`];
  return fill("workflow/workflow.yml", {
    name,
    defaults: folder ? `defaults:\n  run:\n    ${folder}` : "",
    setup: `${fill("workflow/setup.yml")}\n${setupSteps(project, needs)}`,
    action: yamlText(actionPath(project)),
    pullRequestNote: replays
      ? "Pull requests take the model's answers from the recordings, so they need no key and work from forks."
      : `This agent can't be replayed, so pull requests run it live. ${forks}`,
    pullRequestInputs: yamlTable(
      "with",
      inputs.flatMap((line) => line || []),
    ),
    pullRequestEnv: replays ? "" : env,
    liveCommand: yamlText(`${project.manager.runInstalled} agentprdiff check${rootFlag}`),
    liveEnv: env,
  });
}

/** Returns a note for each thing that an existing workflow lacks for the new suite. */
export function workflowGaps(workflow: string, { key, replays }: Recipe, liveCheck: string): string[] {
  const code = workflow.replace(/(^|\s)#.*/g, "");
  const gaps: string[] = [];
  if (!replays && /--replay(?!-)/.test(code)) {
    const step = `${liveCheck} --base "origin/$GITHUB_BASE_REF"`;
    gaps.push(`the workflow replays pull requests, which skips this suite. Add a step that runs: ${step}`);
  }
  if (key && !code.includes(key)) {
    gaps.push(`the workflow has no key for this suite. Add to the env of each live check: ${secretLine(key)}`);
  }
  return gaps;
}
