// Runs every bench/*.bench.mjs, or those named: npm run bench -- check capture
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { cpus } from "node:os";
import { fileURLToPath } from "node:url";

const folder = fileURLToPath(new URL(".", import.meta.url));
const known = readdirSync(folder).flatMap((file) => file.match(/^(.+)\.bench\.mjs$/)?.[1] ?? []);
const chosen = process.argv.length > 2 ? process.argv.slice(2) : known;

console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0]?.model}`);
for (const name of chosen) {
  if (!known.includes(name)) throw new Error(`There is no benchmark '${name}'. Choose from: ${known.join(", ")}`);
  console.log(`\n${name}`);
  const { status } = spawnSync(process.execPath, [`${folder}${name}.bench.mjs`], { stdio: "inherit" });
  if (status !== 0) process.exitCode = 1;
}
