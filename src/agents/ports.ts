import { once } from "node:events";
import net, { type AddressInfo } from "node:net";
import { withoutCapture } from "../capture/current-trial.js";
import { processWide } from "../platform/process-wide.js";

/** The system may offer a port again until its service has bound it. */
const givenPorts = processWide("service-ports", () => new Set<number>());

/** The port is given to nobody else until it is released. */
export async function freePort(): Promise<number> {
  const server = withoutCapture(() => net.createServer().listen(0, "127.0.0.1"));
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  if (givenPorts.has(port)) return freePort();
  givenPorts.add(port);
  return port;
}

export function releasePort(port: number): void {
  givenPorts.delete(port);
}

export function isListening(port: number, host = "127.0.0.1"): Promise<boolean> {
  const socket = withoutCapture(() => net.connect(port, host));
  return once(socket, "connect")
    .then(
      () => true,
      () => false,
    )
    .finally(() => socket.destroy());
}
