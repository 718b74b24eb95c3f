import type { PackageManager } from "./project.js";
import type { Recipe } from "./recipes.js";
import { fill } from "./template.js";

export const WORKFLOW_FILE = ".github/workflows/agentprdiff.yml";

const secretLine = (key: string): string => `${key}: \${{ secrets.${key} }}`;
const yamlText = (text: string): string => (/^[\w ./=-]+$/.test(text) ? text : JSON.stringify(text));

export function githubWorkflow({ key, replays }: Recipe, manager: PackageManager, rootFlag: string): string {
  const env = key ? `env:\n  ${secretLine(key)}` : "";
  const args = `${replays ? "--replay" : ""}${rootFlag}`.trim();
  const forks = key ? "A fork gets no secret, so its check fails." : "That needs no key.";
  return fill("workflow/workflow.yml", {
    setup: fill("workflow/setup.yml", { install: manager.install }),
    pullRequestNote: replays
      ? "Pull requests take the model's answers from the recordings, so they need no key and work from forks."
      : `This agent can't be replayed, so pull requests run it live. ${forks}`,
    pullRequestInputs: args && `with:\n  args: ${yamlText(args)}`,
    pullRequestEnv: replays ? "" : env,
    liveCommand: yamlText(`${manager.run} agentprdiff check${rootFlag}`),
    liveEnv: env,
  });
}

/** Returns a note for each thing that an existing workflow lacks for the new suite. */
export function workflowGaps(workflow: string, { key, replays }: Recipe, liveCheck: string): string[] {
  const code = workflow.replace(/(^|\s)#.*/g, "");
  const gaps: string[] = [];
  if (!replays && /--replay(?!-)/.test(code)) {
    const step = `${liveCheck} --base "origin/$GITHUB_BASE_REF"`;
    gaps.push(`${WORKFLOW_FILE} replays pull requests, which skips this suite. Add a step that runs: ${step}`);
  }
  if (key && !code.includes(key)) {
    gaps.push(`${WORKFLOW_FILE} has no key for this suite. Add to the env of each live check: ${secretLine(key)}`);
  }
  return gaps;
}
