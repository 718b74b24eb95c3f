import { dirname, resolve } from "node:path";
import { type Environment, findExecutable, shellCommand } from "../../platform/process/executable.js";
import { runProcess } from "../../platform/process/run.js";
import {
  type Folders,
  fatalError,
  HOST_ALIAS,
  OPEN_NETWORK,
  type Sandbox,
  type SandboxNeeds,
  withHost,
} from "./sandbox.js";

/** Without these, few programs start on Windows. */
const WINDOWS_VARIABLES = ["SystemRoot", "SystemDrive", "windir", "ComSpec", "PATHEXT", "ProgramFiles", "ProgramData"];

/** The agent gets a copy of the workspace and a scratch HOME, but is not isolated and has all the user's rights. */
export function localSandbox(needs: SandboxNeeds): Sandbox {
  if (needs.network === "model") {
    throw fatalError(
      `the network is to be closed to all but the model, which takes bubblewrap or a container. Use one. ${OPEN_NETWORK}`,
    );
  }
  const command = findExecutable(needs.command, process.env, needs.baseDir);
  if (!command) {
    throw fatalError(
      `cannot find ${needs.command}. Install it with 'npm install -g ${needs.npm.name}', or set the option 'executable'.`,
    );
  }
  return {
    name: "local (no isolation)",
    command,
    isRoot: process.getuid?.() === 0,
    shell: shellCommand,
    reach: (url) => withHost(url, [HOST_ALIAS], "127.0.0.1"),
    instantiate: (folders) => ({
      inside: folders,
      run: (argv, options) =>
        runProcess(argv, {
          ...options,
          cwd: folders.workspace,
          env: { PATH: process.env.PATH, ...options.env, ...systemVariables(folders) },
          endDaemons: true,
        }),
    }),
  };
}

/** Returns the variables that point a program at these folders, and those that it needs to start at all. */
export function systemVariables({ workspace, home, tmp }: Folders): Environment {
  // The ceiling keeps git in the workspace from finding a repository around the temporary folder.
  const common = { HOME: home, TMPDIR: tmp, PWD: workspace, GIT_CEILING_DIRECTORIES: dirname(workspace) };
  if (process.platform !== "win32") return common;
  return {
    ...Object.fromEntries(WINDOWS_VARIABLES.map((name) => [name, process.env[name]])),
    ...common,
    USERPROFILE: home,
    APPDATA: resolve(home, "AppData/Roaming"),
    LOCALAPPDATA: resolve(home, "AppData/Local"),
    TEMP: tmp,
    TMP: tmp,
  };
}
