// Native code opens its sockets where no hook reaches. So a library that is able to connect needs consent as it loads.
import { closeSync, existsSync, fstatSync, openSync, readSync } from "node:fs";
import { basename, dirname, isAbsolute, resolve } from "node:path";
import { programAddress } from "../../core/network.js";
import { type Imports, importsOf } from "./binary-imports.js";

export interface Library {
  file: string;
  /** This is its package, where the path would not tell. */
  name?: string;
}

/**
 * Besides the system's calls, these are those of libuv, and of clients that the system itself may provide. Go makes its
 * system calls by itself, and only its look-up of names shows.
 */
const CONNECTS =
  /^(?:connectx?|sendto|getaddrinfo|WSA(?:Connect\w*|SendTo)|WinHttpConnect|InternetConnect[AW]|nw_connection_create|uv_tcp_connect|uv_udp_send|curl_easy_init|SQL(?:Driver)?ConnectW?)$/;
/** These load a driver or start a program later, so their imports show nothing. */
const HIDDEN_CLIENTS = /^(?:cx_oracle|ibm_db|node-pty)$/;
/** The Python preload notices each connection of these. */
const WATCHED = /^(?:grpc|psycopg(?:2|_binary|_c)?|uvloop)$/;
/** These hold socket code that their ordinary use never runs, such as the rest of OpenSSL, or a display's client. */
const OFFLINE =
  /^(?:cryptography|pil|cv2|sharp|canvas|onnxruntime(?:-node)?|torch\w*|tensorflow|jaxlib|triton|nvidia|pyarrow|watcher|nx)$/;
/** These are the parts of pyarrow that reach remote storage. */
const REMOTE_ARROW = /[\\/]pyarrow[\\/]_(?:fs|s3fs|gcsfs|azurefs|hdfs|flight)\./;
/** Nearly anything may link to these, and they connect only for a caller that asks them to, or on this machine. */
const BASE_LIBRARY =
  /^(?:lib)?(?:c|System|python[\d.]*\w?|node|uv|ssl|crypto|uuid|X\w+|xcb|gio|glib|dbus|selinux|systemd|resolv|nsl|tirpc|cuda\w*)(?:[-.]|$)/i;
const SYSTEM_FOLDERS = ["/usr/local/lib", "/usr/lib64", "/usr/lib", "/lib"].flatMap((folder) => [
  folder,
  `${folder}/${process.arch === "arm64" ? "aarch64" : "x86_64"}-linux-gnu`,
]);
const PRISMA = /query_engine[^\\/]*\.node$/;
const DATABASE_URL = /^(?:postgres(?:ql)?|mysql|mongodb(?:\+srv)?|sqlserver):\/\/(?:.*@)?([^/?;,]+)/;

const verdicts = new Map<string, boolean>();

/** Returns the addresses that a library counts as. Most have none. */
export function addressesOfLibrary({ file, name: given }: Library): string[] {
  // Prisma's engine takes its database from a variable, and one on this machine may stay real.
  if (PRISMA.test(file)) {
    const hosts = Object.values(process.env).flatMap((value = "") => DATABASE_URL.exec(value)?.[1] ?? []);
    return hosts.map((host) => `tcp://${host}`).filter((url) => URL.canParse(url));
  }
  const name = (given ?? packageOf(file)).toLowerCase().replace(/^_+/, "");
  if (WATCHED.test(name) || (OFFLINE.test(name) && !REMOTE_ARROW.test(file))) return [];
  const isHidden = HIDDEN_CLIENTS.test(name) || (name === "oracledb" && file.endsWith(".node"));
  // A wheel for Windows keeps the libraries that it needs beside its package.
  const folders = file.includes("site-packages") ? [file.replace(/(site-packages.[^\\/]+).*/, "$1.libs")] : [];
  return isHidden || canConnect(file, folders) ? [programAddress(name)] : [];
}

/** The name leaves out the platform, so that one setting serves on every machine. */
function packageOf(file: string): string {
  const [, scope, folder] = /.*(?:node_modules|site-packages)[\\/](?:@([^\\/]+)[\\/])?([^\\/]+)[\\/]/.exec(file) ?? [];
  const name = (folder ?? basename(file)).replace(/\..*|(?:^|-)(?:linux|darwin|win32).*/, "");
  return scope && /^(?:node-)?(?:bindings?|core|native)?$/.test(name) ? scope : name;
}

/** A library that is missing fails to load by itself. One that we can't read may do anything. */
function canConnect(name: string, folders: readonly string[]): boolean {
  if (BASE_LIBRARY.test(basename(name)) && /\.(?:so(?:\.\d+)+|dylib|dll)$|^lib\w+\.so$/i.test(basename(name)))
    return false;
  const searched = [...folders, ...(process.env.LD_LIBRARY_PATH?.split(":") ?? []), ...SYSTEM_FOLDERS];
  const file = (isAbsolute(name) ? [name] : searched.map((folder) => resolve(folder, name))).find(existsSync);
  if (!file) return false;
  if (!verdicts.has(file)) {
    // Libraries may link to each other.
    verdicts.set(file, false);
    const imports = importsAt(file);
    const own = (path: string): string => path.replace(/^(?:\$\{?ORIGIN\}?|@loader_path)/, () => dirname(file));
    const next = [dirname(file), ...(imports?.folders.map(own) ?? []), ...folders];
    const connects =
      !imports ||
      imports.functions.some((one) => CONNECTS.test(one)) ||
      imports.libraries.some((one) => canConnect(own(one).replace("@rpath/", ""), next));
    verdicts.set(file, connects);
  }
  return verdicts.get(file) === true;
}

function importsAt(file: string): Imports | undefined {
  let descriptor: number | undefined;
  try {
    const opened = (descriptor = openSync(file, "r"));
    const { size } = fstatSync(opened);
    return importsOf((start, length) => {
      const bytes = Buffer.allocUnsafe(Math.min(length, size - start));
      return bytes.subarray(0, readSync(opened, bytes, 0, bytes.length, start));
    });
  } catch {
    return undefined;
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}
