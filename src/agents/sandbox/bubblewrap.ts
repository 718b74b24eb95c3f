import { HarnessError } from "../../platform/errors.js";
import { findExecutable } from "../../platform/process/executable.js";
import { runProcess } from "../../platform/process/run.js";
import { envFilesIn } from "./env-files.js";
import { pathsNeededBy } from "./installed-programs.js";
import { localSandbox } from "./local.js";
import { mountFlags } from "./mounts.js";
import { userPath } from "./paths.js";
import { runWithRelay, throughRelay } from "./relay.js";
import {
  type BubblewrapOptions,
  fatalError,
  outputTail,
  type Sandbox,
  type SandboxCheck,
  type SandboxNeeds,
  versionIn,
} from "./sandbox.js";

const ISOLATION = [
  ...["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"],
  ...["--unshare-pid", "--unshare-ipc", "--die-with-parent", "--new-session", "--cap-drop", "ALL"],
];

export async function checkBubblewrap(): Promise<SandboxCheck> {
  if (process.platform !== "linux") return { works: false, reason: "it runs on Linux only" };
  if (!findExecutable("bwrap")) return { works: false, reason: "bwrap is not installed (package bubblewrap)" };
  const [about, trial] = await Promise.all([
    runProcess(["bwrap", "--version"], { timeoutMs: 20_000 }),
    runProcess(["bwrap", ...ISOLATION, "--", "/bin/sh", "-c", ":"], { timeoutMs: 20_000 }),
  ]);
  const version = versionIn(about.stdout);
  return trial.exitCode === 0 ? { works: true, version } : { works: false, version, reason: outputTail(trial) };
}

/** The agent sees this machine's files read-only, except the user's own, and can write only the trial's folders. */
export async function bubblewrapSandbox(options: BubblewrapOptions, needs: SandboxNeeds): Promise<Sandbox> {
  const check = await checkBubblewrap();
  if (!check.works) throw fatalError(`bubblewrap does not work here: ${check.reason}`);
  const local = localSandbox({ ...needs, network: "open" });
  const isClosed = needs.network === "model";
  const bwrap = findExecutable("bwrap") ?? "bwrap";
  const tools = needs.hostPrograms.flatMap((name) => findExecutable(name) ?? []);
  const [programs, needed] = [[local.command, ...tools], tools.flatMap(pathsNeededBy)];
  const envFiles = needed.flatMap((path) => envFilesIn(path));
  if (isClosed) programs.push(process.execPath);
  const given = (paths: readonly string[] = []): string[] => paths.map((path) => userPath(needs.baseDir, path));
  return {
    ...local,
    name: isClosed ? "bubblewrap, with no network but the model" : "bubblewrap",
    reach: (url) => (isClosed ? throughRelay(url) : local.reach(url)),
    instantiate(folders, hide) {
      const view = {
        secret: [...hide, ...envFiles, ...given(options.hide)],
        programs,
        needed,
        readable: given(options.readable),
      };
      const flags = [
        ...ISOLATION,
        ...mountFlags(folders, { ...view, baseDir: needs.baseDir }),
        "--chdir",
        folders.workspace,
      ];
      const { run } = local.instantiate(folders, []);
      return {
        inside: folders,
        async run(argv, runOptions) {
          const isOffline = isClosed && !runOptions.isOnline;
          const start: typeof run = (inner, more) =>
            run([bwrap, ...flags, ...(isOffline ? ["--unshare-net"] : []), "--", ...inner], more);
          const result = await (isOffline && runOptions.ports?.length
            ? runWithRelay({ run: start, node: process.execPath }, argv, runOptions)
            : start(argv, runOptions));
          if (result.exitCode !== 1 || !/^bwrap: (?!execvp)/.test(result.stderr)) return result;
          throw new HarnessError(`bubblewrap could not start: ${outputTail(result)}`);
        },
      };
    },
  };
}
