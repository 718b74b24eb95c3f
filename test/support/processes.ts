import { spawnSync } from "node:child_process";
import { randomInt } from "node:crypto";

/** A `sleep` that a test can find again by its odd length, in whatever namespace it runs. It ends by itself. */
export function markedSleep() {
  const command = `sleep 90.${randomInt(1e8, 1e9)}`;
  const count = () =>
    spawnSync("ps", ["-axo", "args="], { encoding: "utf8" })
      .stdout.split("\n")
      .filter((line) => line.trim() === command).length;
  return { command, count };
}
