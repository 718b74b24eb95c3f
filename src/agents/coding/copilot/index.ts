import { join } from "node:path";
import { OBSTACLES, projectSkills, userSkills } from "../skill-rules.js";
import type { KnownAgent } from "../spec.js";

export const copilot: KnownAgent = {
  name: "copilot",
  title: "GitHub Copilot",
  command: "copilot",
  skills: {
    locations: ({ home, repository }) => [
      ...projectSkills(home, repository, ".github", ".claude", ".agents"),
      ...userSkills(join(home, ".copilot"), join(home, ".agents")),
    ],
    limits: { depth: 1 },
    notLoaded: [OBSTACLES.noDescription],
  },
};
