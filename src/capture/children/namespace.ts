// On Linux a program can run in a network namespace of its own, from which nothing leads out but a socket file.
import { spawnSync } from "node:child_process";
import { builtPath } from "../../platform/package-files.js";
import { findExecutable } from "../../platform/process/executable.js";
import { startOwnChild } from "../../platform/process/own-children.js";
import type { Launch } from "./programs.js";

/** This is what confined.ts is told, as its first argument. Without `file`, it only tests that the namespace works. */
export interface Confinement {
  ip: string;
  file?: string;
  socketFile?: string;
  /** An attempt to go round the proxy is reported under these addresses. */
  addresses?: string[];
}

/** This holds the program's NODE_OPTIONS, which must not apply to confined.ts. */
export const OPTIONS_VARIABLE = "AGENTPRDIFF_NODE_OPTIONS";

/** This holds the `port` that a service may listen on in a namespace, and the `path` of a socket file to lead there. */
export const ENTRANCE_VARIABLE = "AGENTPRDIFF_ENTRANCE";

const FLAGS = ["--user", "--map-current-user", "--keep-caps", "--net"];
let works: boolean | undefined;

/** Systems forbid namespaces in many ways, so the only test is to make one. */
export function canConfine(): boolean {
  if (works === undefined) {
    const { file, args } = inNamespace({}, []);
    works = process.platform === "linux" && startOwnChild(() => spawnSync(file, args, { env: {} })).status === 0;
  }
  return works;
}

export function confined({ file, args, cwd, env }: Launch, addresses: string[], socketFile: string): Launch {
  const moved = { NODE_OPTIONS: undefined, [OPTIONS_VARIABLE]: env.NODE_OPTIONS };
  return { ...inNamespace({ file, socketFile, addresses }, args), cwd, env: { ...env, ...moved } };
}

function inNamespace(job: Omit<Confinement, "ip">, args: readonly string[]): Pick<Launch, "file" | "args"> {
  const find = (name: string): string => findExecutable(name, { PATH: `${process.env.PATH}:/usr/sbin:/sbin` }) ?? name;
  const script = [process.execPath, builtPath("confined.cjs"), JSON.stringify({ ...job, ip: find("ip") })];
  return { file: find("unshare"), args: [...FLAGS, ...script, ...args] };
}
