import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { onSpawn } from "../../../src/capture/children/hook.js";
import { trialContext, withoutCapture } from "../../../src/capture/current-trial.js";
import type { Network } from "../../../src/core/transport.js";
import { runProcess } from "../../../src/platform/process/run.js";

const network: Network = { send: (request, upstream) => upstream(request), connect: () => undefined };
const asUser = <Result>(work: () => Result): Result => trialContext.run({ name: "user", network }, work);
const PRINT = ["-p", "process.env.SEEN ?? 'alone'"];
const printed = async (): Promise<string> => (await promisify(execFile)(process.execPath, PRINT)).stdout.trim();

onSpawn("test", (child) => {
  child.env.SEEN = "a=b";
  if (child.env.LATER)
    child.substitute = (standIn, startReal) => void setImmediate(() => standIn.emit("real", startReal()));
  return undefined;
});

test("a listener changes the user's children, and none of ours", async () => {
  const ours = async (): Promise<string> => (await runProcess([process.execPath, ...PRINT])).stdout.trim();
  const all = [asUser(printed), asUser(ours), asUser(() => withoutCapture(printed)), printed()];
  expect(await Promise.all(all)).toEqual(["a=b", "alone", "alone", "alone"]);
});

test("a substitute starts no process until it asks for the real one", async () => {
  const child = asUser(() => spawn(process.execPath, PRINT, { env: { LATER: "1" } }));
  expect([child.pid, child.kill()]).toEqual([undefined, false]);
  const [real] = await once(child, "real");
  expect(await text(real.stdout)).toBe("a=b\n");
});
