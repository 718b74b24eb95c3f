import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { fileURLToPath } from "node:url";

export const SHOP = fileURLToPath(new URL("mcp-shop.mjs", import.meta.url));

/** Starts the shop on HTTP in another process, since a server in the suite's own process stays real under replay. */
export async function startShop() {
  const folder = mkdtempSync(join(tmpdir(), "agentprdiff-test-"));
  const env = { SHOP_LOG: join(folder, "log") };
  writeFileSync(env.SHOP_LOG, "");
  const child = spawn(process.execPath, [SHOP, "http"], { env, stdio: ["ignore", "pipe", "inherit"] });
  const [port] = await once(child.stdout, "data");
  let seen = 0;
  return {
    url: `http://127.0.0.1:${Number(port)}`,
    /** A stdio server that is started with this writes to the same log. */
    env,
    /** Returns what the servers have got since the last call. */
    news() {
      const lines = readFileSync(env.SHOP_LOG, "utf8").split("\n").slice(seen, -1);
      seen += lines.length;
      return lines;
    },
    stop() {
      child.kill();
      rmSync(folder, { recursive: true, force: true });
    },
  };
}
