import { expect, test } from "vitest";
import { agentNamed, codingAgent } from "../../src/agents/coding/table.js";
import { bubblewrap } from "../../src/index.js";
import { folderOf, runTrial, scrubOwnEnv } from "../support/coding-trial.js";
import { markOf, ODD_SKILLS, oddSkillFiles, shownBy } from "../support/odd-skills.js";
import { AGENTS_PATH, REAL_AGENTS, scriptedAgentModel } from "./support.js";

test.each(Object.keys(REAL_AGENTS))("%s shows its model the odd skills that the scan says it does", async (name) => {
  const model = await scriptedAgentModel(["Done."]);
  scrubOwnEnv({ ...model.env, PATH: AGENTS_PATH });
  const agent = codingAgent(name, { model: REAL_AGENTS[name].model, sandbox: bubblewrap() });
  await runTrial(agent, { workspace: folderOf(oddSkillFiles(agentNamed(name).skillHome)) });
  const sent = JSON.stringify(model.requests.map(({ body }) => body));
  expect(Object.keys(ODD_SKILLS).filter((folder) => sent.includes(markOf(folder)))).toEqual(shownBy(name));
});
