// Replay may keep a server in a network namespace, where nobody can reach its port. A socket file then leads in.
import { existsSync } from "node:fs";
import type { Server } from "node:net";
import { join } from "node:path";
import { makeTempFolder } from "../../platform/process/temp-folder.js";
import { withoutCapture } from "../current-trial.js";
import { ENTRANCE_VARIABLE } from "./namespace.js";
import { relayTo } from "./relay.js";

interface Entrance {
  /** These tell confined.ts which port to let in, and where. */
  variables: Record<string, string>;
  /** Opens the port on this side, if a server in a namespace has come to listen on it. */
  check(): void;
  close(): void;
}

export function openEntrance(host: string, port: number): Entrance {
  const folder = makeTempFolder();
  const path = join(folder.path, "in.sock");
  let relay: Server | undefined;
  return {
    variables: { [ENTRANCE_VARIABLE]: JSON.stringify({ port, path }) },
    check() {
      if (relay || !existsSync(path)) return;
      // If the port can't be opened, the server never gets ready, and that is reported.
      relay = withoutCapture(() => relayTo({ path }).listen(port, host)).on("error", () => {});
    },
    close() {
      relay?.close();
      folder.remove();
    },
  };
}
