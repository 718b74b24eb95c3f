import { homedir } from "node:os";
import { join, resolve } from "node:path";
import type { InternalOptions } from "../../agents/coding/options.js";
import { HarnessError } from "../../platform/errors.js";
import { readUserText } from "../../platform/files.js";
import { displayPath } from "../../platform/paths.js";
import { isFile } from "../../platform/stat.js";
import { MIN_SECRET_LENGTH } from "../../redact/secrets.js";

export interface Login {
  /** With none, the agent's adapter reads the environment. */
  credential: InternalOptions["credential"];
  /** These files may hold a token, whether it is used or not. The agent must see none of them. */
  files: string[];
}

/** Reads the token from `--oauth-token-file`, or else `~/.agentprobe/config`, or else `./.agentprobe`. */
export function findLogin(agent: string, tokenFile: string | undefined): Login {
  const usual = [join(homedir(), ".agentprobe/config"), resolve(".agentprobe"), resolve(".agentprobe/config")].filter(
    isFile,
  );
  // The token is Anthropic's, and must not be sent to another vendor.
  if (agent !== "claude-code") {
    if (tokenFile === undefined) return { credential: undefined, files: usual };
    throw new HarnessError(`--oauth-token-file is for Claude Code. Give ${agent} its key in the environment.`);
  }
  if (tokenFile === undefined) {
    let credential: Login["credential"];
    for (const file of usual) credential ??= credentialIn(file);
    return { credential, files: usual };
  }
  const credential = credentialIn(tokenFile);
  // A pipe, such as that of `<(…)`, is read once and needs no hiding.
  if (credential) return { credential, files: [...[resolve(tokenFile)].filter(isFile), ...usual] };
  const cause = isFile(tokenFile) ? "is empty" : "does not exist";
  throw new HarnessError(
    `the token file ${displayPath(tokenFile)} ${cause}. Save what 'claude setup-token' prints in it.`,
  );
}

/** No message quotes the file. */
function credentialIn(path: string): Login["credential"] {
  const lines = (readUserText(path) ?? "").split(/[\r\n]/).map((line) => line.trim());
  const [line, ...others] = lines.filter((one) => one !== "" && !one.startsWith("#"));
  if (line === undefined) return undefined;
  const value = line.replace(/^(?:export )?CLAUDE_CODE_OAUTH_TOKEN ?= ?/, "").replace(/^(["'])(.*)\1$/, "$2");
  // The scrubber would pass over a shorter one.
  if (others.length > 0 || !/^[\w.~+/-]+=*$/.test(value) || value.length < MIN_SECRET_LENGTH) {
    throw new HarnessError(
      `${displayPath(path)} must hold one token of ${MIN_SECRET_LENGTH} characters or more, and nothing else. ` +
        "Save what 'claude setup-token' prints in it.",
    );
  }
  return { value, variable: value.startsWith("sk-ant-api") ? "ANTHROPIC_API_KEY" : "CLAUDE_CODE_OAUTH_TOKEN" };
}
