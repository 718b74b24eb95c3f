import { programAddress } from "../../core/network.js";
import type { Network } from "../../core/transport.js";
import { type Variables, withProxy } from "../proxy/variables.js";
import { CONTAINER_TOOLS } from "./known-programs.js";
import { canConfine, confined } from "./namespace.js";
import { type Launch, unseenPrograms } from "./programs.js";

export interface LaunchRequest extends Launch {
  /** The program must start as it is, with the environment that it has. */
  isFixed?: boolean;
  /** It gets more than the standard streams, and those would not reach it through another process. */
  hasMoreStreams?: boolean;
}

export interface Gate {
  network: Pick<Network, "connect">;
  /** These lead a child to the proxy. */
  variables: Variables;
  /** Makes the proxy listen on a socket file too, and returns its path. */
  socketFile(): string;
}

/**
 * Returns what to start in place of a program, or the error with which it is refused. One that we can't see into counts as
 * traffic that can't be read. Where that may not go out, it runs with no way out but the proxy, or not at all.
 */
export function admit(request: LaunchRequest, { network, variables, socketFile }: Gate): Launch | Error {
  const { file, args, cwd, isFixed, hasMoreStreams } = request;
  const launch = { file, args, cwd, env: withProxy(request.env, variables) };
  const lost = isFixed ? Object.keys(launch.env).filter((name) => launch.env[name] !== request.env[name]) : [];
  const held: string[] = [];
  for (const name of unseenPrograms(launch, lost)) {
    const url = programAddress(name);
    const confine = (): boolean => canConfine() && held.push(url) > 0;
    const mayConfine = !isFixed && !hasMoreStreams && !CONTAINER_TOOLS.has(name) && !args.some(namesSocketFile);
    const refusal = network.connect({ url, confine: mayConfine ? confine : undefined });
    if (refusal) return refusal;
  }
  return held.length > 0 ? confined(launch, held, socketFile()) : launch;
}

/** A socket file leads out of a namespace. */
function namesSocketFile(arg: string): boolean {
  return /\bunix(?:-connect)?:|unix-socket|\.sock(?:et)?\b/i.test(arg);
}
