import type { Socket } from "node:net";
import { TLSSocket } from "node:tls";
import { isLoopback } from "../../core/network.js";
import { codeOf, HarnessError } from "../../platform/errors.js";
import type { Authority } from "./authority.js";
import type { Dialer } from "./dialer.js";
import { serveHttp2 } from "./http2.js";
import { pipeUnread } from "./pipe.js";
import type { Destination } from "./route.js";
import { hostOf, portOf } from "./user-proxy.js";

interface Tunnel extends Destination {
  /** Traffic that is not HTTP leaves this way. */
  dialer: Dialer;
}

export interface TunnelServices {
  readonly authority: Authority;
  serveHttp1(socket: Socket, to: Destination): void;
}

/** On these ports the server speaks first: FTP, SSH, SMTP, POP3, IMAP, MySQL and NATS. */
const GREETING_PORTS = new Set([21, 22, 25, 110, 143, 465, 587, 993, 995, 3306, 4222]);
const LOCAL_PATIENCE_MS = 200;
const REMOTE_PATIENCE_MS = 5000;
const TLS_HANDSHAKE = 0x16;

/** Tells from a tunnel's first bytes what it carries, and serves it or pipes it. `to` is `https:` once inside TLS. */
export async function readTunnel(socket: Socket, to: Tunnel, services: TunnelServices): Promise<void> {
  const isSecure = socket instanceof TLSSocket;
  const protocol = (isSecure && socket.alpnProtocol) || undefined;
  const open = (): Promise<Socket> => to.dialer.open(to.url, protocol);
  const start = await firstBytes(socket, to, open);
  if (!start) return void socket.destroy();
  const text = start.toString("latin1", 0, 32);
  if (!isSecure && start[0] === TLS_HANDSHAKE && (start[1] ?? 3) === 3) answerTls(socket, to, services);
  else if (text.startsWith("PRI * HTTP/2")) await serveHttp2(socket, to);
  else if (/^[A-Z-]{3,16} \//.test(text)) services.serveHttp1(socket, to);
  // The child may be talking to a proxy that its code names. That is HTTP all the same, and no local database.
  else if (/^(CONNECT |[A-Z]+ https?:)/.test(text)) pipeUnread(socket, to, "http", open);
  else pipeUnread(socket, to, isSecure ? "tls" : "tcp", open);
}

function answerTls(socket: Socket, { route, url, dialer }: Tunnel, services: TunnelServices): void {
  const to = { route, dialer, url: new URL(`https://${url.hostname}:${portOf(url)}`) };
  const { authority } = services;
  const secure = new TLSSocket(socket, {
    isServer: true,
    secureContext: authority.contextFor(hostOf(url)),
    SNICallback: (name, done) => done(null, authority.contextFor(name)),
    ALPNCallback: ({ protocols }) => (protocols.includes("http/1.1") ? "http/1.1" : protocols[0]),
  });
  secure.on("error", (error) => {
    secure.destroy();
    if (!/ALERT_(UNKNOWN_CA|BAD_CERTIFICATE|CERTIFICATE_UNKNOWN)/.test(codeOf(error) ?? "")) return;
    const problem = `a child process refused the proxy's certificate for ${to.url.host}, so its request was not sent.`;
    const advice = `Let its client read SSL_CERT_FILE, or list "tls://${to.url.hostname}" in the suite's network.passThrough.`;
    route.fail(new HarnessError(`${problem} ${advice}`));
  });
  secure.once("secure", () => {
    // Only a tls.Server clears this flag, and an HTTP/2 session waits for as long as it is set.
    Object.assign(secure, { secureConnecting: false });
    readTunnel(secure, to, services).catch(() => secure.destroy());
  });
}

/** Leaves the bytes in the socket. They are empty if the server is to speak first, and undefined if the child left. */
function firstBytes(socket: Socket, { url }: Destination, open: () => Promise<Socket>): Promise<Buffer | undefined> {
  const port = portOf(url);
  if (GREETING_PORTS.has(port)) return Promise.resolve(Buffer.alloc(0));
  return new Promise((resolve) => {
    let probe: Promise<Socket | undefined> | undefined;
    const finish = (bytes?: Buffer): void => {
      clearTimeout(timer);
      socket.off("readable", peek).off("close", left);
      void probe?.then((server) => server?.destroy());
      resolve(bytes);
    };
    const left = (): void => finish();
    const peek = (): void => {
      const bytes: Buffer | undefined = socket.read() ?? undefined;
      if (bytes) socket.unshift(bytes);
      finish(bytes);
    };
    const serverSpeaksFirst = (): void => finish(Buffer.alloc(0));
    // An HTTP client may be idle or slow too. On this machine, we can listen for a greeting without sending a byte.
    const listen = (): void => {
      probe = open().then(
        (server) => server.unref().once("data", serverSpeaksFirst),
        () => undefined,
      );
    };
    const wait = isLoopback(url.hostname)
      ? () => setTimeout(listen, LOCAL_PATIENCE_MS)
      : () => setTimeout(serverSpeaksFirst, REMOTE_PATIENCE_MS);
    const timer = port === 80 || port === 443 ? undefined : wait().unref();
    socket.on("readable", peek).on("close", left);
  });
}
