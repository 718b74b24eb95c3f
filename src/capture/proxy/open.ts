import { AsyncLocalStorage } from "node:async_hooks";
import { copyFileSync, readdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { matchesRequest } from "../../core/network.js";
import type { Network, RequestTraits } from "../../core/transport.js";
import { builtPath, templatePath } from "../../platform/package-files.js";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import { admit, type LaunchRequest } from "../children/admit.js";
import type { Launch } from "../children/programs.js";
import { currentTrial, withoutCapture } from "../current-trial.js";
import { fromAnotherProcess } from "../tree/async-flow.js";
import { listenForUuids } from "../volatile/child-uuids.js";
import { baseUrlVariables } from "./base-urls.js";
import { Dialer } from "./dialer.js";
import { defaultRoots, namedRoots } from "./roots.js";
import type { Route } from "./route.js";
import { ProxyServer } from "./server.js";
import { BUNDLE_VARIABLES, PROXY_VARIABLE, PROXY_VARIABLES, preloadVariables, type Variables } from "./variables.js";

export interface ProxyOptions {
  /** The child would have had this environment and working folder alone. */
  env: Readonly<Variables>;
  cwd?: string;
  /** Also point the model SDKs' base-URL variables at the proxy. */
  setsBaseUrls?: boolean;
  /** While this returns true, the child's traffic goes out unseen. */
  passesThrough?(): boolean;
  /** By default, a failure that is not the agent's ends the current trial. */
  fail?(error: Error): void;
  /** By default, that goes to the current trial too. */
  noteToolFailure?: Route["noteToolFailure"];
  onRequest?: Route["onRequest"];
}

export interface ChildProxy {
  /** These lead a worker to the proxy. */
  readonly variables: Variables;
  /** Returns what to start in a program's place, with those variables, or the error with which it is refused. */
  admit(request: LaunchRequest): Launch | Error;
  /** Revokes the child's token, and ends its connections. */
  close(): void;
}

/** Children with the same roots and the same proxy of their own share these. */
interface Setting {
  dialer: Dialer;
  variables: Variables;
}

const DIALER_VARIABLES = [...PROXY_VARIABLES, "NO_PROXY", "no_proxy", "NODE_TLS_REJECT_UNAUTHORIZED"];
const settings = new Map<string, Setting>();
let started: { server: ProxyServer; folder: string } | undefined;

/** Starts this thread's proxy, unless it runs already. `folder` gets the public files that children read. */
export function startProxy(folder?: string): { server: ProxyServer; folder: string } {
  if (!started) {
    started = {
      server: withoutCapture(() => new ProxyServer()),
      folder: folder ?? listenForUuids(makeTempFolder().path),
    };
    // Python writes its compiled copy beside the file, and nothing may be written into the installed package.
    for (const name of readdirSync(templatePath("python")).filter((file) => file.endsWith(".py")))
      copyFileSync(templatePath(`python/${name}`), join(started.folder, name));
  }
  return started;
}

/** Gives one child a way to `network`. Call it from the code that starts the child. */
export function openProxy(network: Network, options: ProxyOptions): ChildProxy {
  const { server, folder } = startProxy();
  const { dialer, variables } = settingFor(options);
  const [asOwner, trial] = [fromAnotherProcess(() => AsyncLocalStorage.snapshot()), currentTrial()];
  const isUnseen = options.passesThrough ?? (() => false);
  const unread =
    network.passThrough?.filter((pattern) => typeof pattern === "string" && /^\s*tls:/i.test(pattern)) ?? [];
  const traits: RequestTraits = options.setsBaseUrls ? {} : { client: "child" };
  const route: Route = {
    network: {
      send: (request, upstream) =>
        isUnseen() ? upstream(request) : asOwner(() => network.send(request, upstream, traits)),
      connect: (connection) => (isUnseen() ? undefined : asOwner(() => network.connect(connection))),
    },
    dialer,
    onRequest: options.onRequest,
    bases: [],
    sockets: new Set(),
    staysUnread: (url) => isUnseen() || unread.some((pattern) => matchesRequest(pattern, { method: "CONNECT", url })),
    admit: (request) => admit(request, { network: route.network, variables: inherited, socketFile }),
    noteToolFailure: options.noteToolFailure ?? ((failure) => void trial?.recorder.toolFailures.push(failure)),
    fail: options.fail ?? ((error) => void trial?.crash(error)),
  };
  const token = server.add(route);
  const url = `http://agentprdiff:${token}@${server.host}`;
  const urlFor = (upstream: URL): string => `http://${server.host}/${token}/${route.bases.push(upstream) - 1}`;
  const socketFile = (): string => withoutCapture(() => server.listenIn(folder));
  const inherited = { ...variables, ...allSetTo(url, [PROXY_VARIABLE, ...PROXY_VARIABLES]) };
  const all = { ...inherited, ...(options.setsBaseUrls && baseUrlVariables(options.env, urlFor)) };
  return {
    variables: all,
    admit: (request) => admit(request, { network: route.network, variables: all, socketFile }),
    close: () => server.remove(token),
  };
}

function settingFor({ env, cwd = "." }: ProxyOptions): Setting {
  const { server, folder } = startProxy();
  const roots = namedRoots(env, cwd);
  const forDialer = Object.fromEntries(DIALER_VARIABLES.map((name) => [name, env[name]]));
  const key = JSON.stringify([forDialer, roots]);
  const known = settings.get(key);
  if (known) return known;

  const write = (name: string, others: readonly string[]): string => {
    const file = join(folder, `${name}-${settings.size}.pem`);
    writeFileSync(file, `${[server.authority.certificate.trim(), ...others].join("\n")}\n`);
    return file;
  };
  const variables = {
    ...allSetTo(write("all", [...roots, ...defaultRoots()]), BUNDLE_VARIABLES),
    NODE_EXTRA_CA_CERTS: write("extra", roots),
    ...preloadVariables(builtPath("preload.cjs"), folder),
  };
  const setting = { dialer: new Dialer(forDialer, roots), variables };
  settings.set(key, setting);
  return setting;
}

function allSetTo(value: string, names: readonly string[]): Variables {
  return Object.fromEntries(names.map((name) => [name, value]));
}
