import { realpathSync } from "node:fs";
import { join } from "node:path";
import type { AgentSpec } from "../../../agents/coding/spec.js";
import { HarnessError } from "../../../platform/errors.js";
import { readText } from "../../../platform/files.js";
import { isFile } from "../../../platform/stat.js";
import { shellQuote } from "../../../platform/text.js";
import type { Arms } from "./arms.js";

/** An AGENTS.md that the agent never reads would be found to make no difference, so it is refused before any trial. */
export function refuseUnreadFile(
  { kind, name, path }: Arms["subject"],
  spec: AgentSpec,
  repo: string | undefined,
): void {
  if (kind !== "file" || name !== "AGENTS.md" || name === spec.instructionFile) return;
  const own = repo && join(repo, spec.instructionFile);
  const isRead =
    own && isFile(own)
      ? realpathSync(own).endsWith(name) || readText(own)?.includes(name)
      : name === spec.fallbackInstructionFile;
  if (isRead) return;
  throw new HarnessError(
    `${spec.title} reads ${spec.instructionFile} here, and would never see ${name}. ` +
      `Write --file ${spec.instructionFile}=${shellQuote(path)}.`,
  );
}
