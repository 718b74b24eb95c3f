import {
  bubblewrap,
  claudeCode,
  commandPasses,
  diffAdded,
  docker,
  fileChanged,
  local,
  runScore,
  skillUsed,
  suite,
} from "agentprdiff";
import { scriptedJudge, scriptedModel } from "./_model.js";

const isScripted = !process.env.REAL_MODEL;
// The script does nothing but edit its copy of the workspace. A real model gets a container.
const { SANDBOX = isScripted ? "local" : "docker" } = process.env;
const sandbox = { docker, bubblewrap, local }[SANDBOX];
if (!sandbox) throw new Error("SANDBOX takes one of docker, bubblewrap, local");

export const calculator = suite({
  name: "calculator",
  description: "Claude Code adds an operation, as the project's skill tells it to",
  agent: claudeCode({ model: "haiku", sandbox: sandbox(), baseUrl: isScripted ? await scriptedModel() : undefined }),
  cases: [
    {
      name: "add_minus",
      input: "Add a 'minus' operation",
      workspace: "./fixtures/calculator",
      repeats: 3,
      maxFailures: 1,
      expect: [
        diffAdded("calculator.py", "def minus"),
        fileChanged("README.md"),
        skillUsed("add-new-operation"),
        commandPasses("python3 -m unittest"),
        runScore("Is the change clean and complete?", { minScore: 0.7, judge: isScripted ? scriptedJudge : undefined }),
      ],
    },
  ],
});
