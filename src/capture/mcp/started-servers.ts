// Stdio servers with one command have one address. This tells them apart by the order in which they started.
import type { ServerSettings } from "../../core/trace.js";
import type { ServerList, StartedServer } from "../../core/transport.js";
import { canonicalJson } from "../../platform/json.js";
import { processWide } from "../../platform/process-wide.js";
import type { Variables } from "../proxy/variables.js";
import { originNow } from "../tree/place.js";
import { type Position, precedes } from "../tree/step.js";
import { settingsOfCommand } from "./server-settings.js";

export class StdioServer implements StartedServer {
  readonly address: string;
  readonly settings: ServerSettings;
  readonly given: string;
  readonly position: Position | undefined = originNow().position;
  number = 1;

  constructor(address: string, args: readonly string[], env: Readonly<Variables>) {
    this.address = address;
    this.settings = settingsOfCommand(args, env);
    this.given = canonicalJson([args, env]);
  }
}

/** The servers that some code can count on: those of its file, then of its suite's hooks, and then its own. */
export class StartedServers implements ServerList {
  readonly #inherited: () => readonly StartedServer[];
  #own: StartedServer[] = [];
  readonly #settings = new Map<StartedServer, ServerSettings>();

  constructor(parent: ServerList | undefined) {
    this.#inherited = () => parent?.all() ?? [];
  }

  all(): readonly StartedServer[] {
    return [...this.#inherited(), ...this.#own];
  }

  add(server: StartedServer): StartedServer {
    server.number = 1 + Math.max(0, ...this.all().flatMap((one) => (one.address === server.address ? one.number : [])));
    // Parallel branches start their servers in any order, so those of a trial are listed as its steps are.
    const own = (server as StdioServer).position;
    const later = this.#own.findIndex((one) => {
      const { position } = one as StdioServer;
      return own && position && precedes(own, position);
    });
    this.#own.splice(later < 0 ? this.#own.length : later, 0, server);
    // The trace holds these objects, so the calls that were made before this server started get a number too.
    for (const [one, settings] of this.#settings) this.#numbered(one, settings);
    return server;
  }

  remove(server: StartedServer): void {
    this.#own = this.#own.filter((one) => one !== server);
    this.#settings.delete(server);
  }

  settingsOf(server: StartedServer): ServerSettings | undefined {
    if (!this.#settings.has(server) && this.all().includes(server))
      this.#settings.set(server, this.#numbered(server, { ...server.settings }));
    return this.#settings.get(server);
  }

  /** Where secrets are not set, as in CI, servers look alike. The key has their count, so that is then not compared. */
  #numbered(server: StartedServer, settings: ServerSettings): ServerSettings {
    const shown = ({ address, settings }: StartedServer): string => canonicalJson([address, settings]);
    const kinds = [...new Set(this.all().flatMap((one) => (shown(one) === shown(server) ? one.given : [])))];
    for (const key of Object.keys(settings)) if (key.startsWith("number of ")) delete settings[key];
    if (kinds.length > 1)
      settings[`number of ${kinds.length}`] = { value: String(kinds.indexOf(server.given) + 1), from: "" };
    return settings;
  }
}

/** A server leaves this list when it ends, so that a test file's earlier tests don't move the numbers of later ones. */
export const serversOutsideRuns: ServerList = processWide("MCP servers", () => new StartedServers(undefined));
