import { realpathSync } from "node:fs";
import { join } from "node:path";
import { findExecutable } from "../../../platform/process/executable.js";
import { OBSTACLES, projectSkills, userSkills, waitsForFile } from "../skill-rules.js";
import type { KnownAgent } from "../spec.js";

const FOLDERS = [".cursor", ".agents", ".claude", ".codex"];

export const cursor: KnownAgent = {
  name: "cursor",
  title: "Cursor",
  command: "cursor-agent",
  findOtherCommand() {
    // Cursor's command is now plain `agent`, a name that other programs have too.
    const plain = findExecutable("agent");
    return plain && /cursor/i.test(realpathSync(plain)) ? plain : undefined;
  },
  skills: {
    locations: ({ home, repository }) => [
      ...projectSkills(home, repository, ...FOLDERS),
      ...userSkills(...FOLDERS.map((name) => join(home, name))),
    ],
    notLoaded: [OBSTACLES.noDescription],
    hidden: [OBSTACLES.manualOnly, waitsForFile("paths"), waitsForFile("globs")],
  },
};
