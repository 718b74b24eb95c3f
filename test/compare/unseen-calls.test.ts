import axios from "axios";
import { expect, test } from "vitest";
import { differsFrom } from "../../src/compare/changes.js";
import { convertBaseline } from "../../src/store/old-formats.js";
import { runTrial } from "../capture/trials.js";
import { startScriptedModel } from "../support/scripted-model.js";

test("a version 1 baseline is silent on calls through a client that it could not see, and on no others", async () => {
  const { url } = await startScriptedModel(() => ({ toolCalls: [{ name: "refund", arguments: {} }] }));
  const body = (content) => ({ model: "gpt-4o", messages: [{ role: "user", content }] });
  const traceOf = async (send) => (await runTrial(async () => void (await send(`${url}/v1/chat/completions`)))).trace;
  const byAxios = await traceOf((address) => axios.post(address, body("Hi"), { proxy: false }));
  const byFetch = await traceOf((address) => fetch(address, { method: "POST", body: JSON.stringify(body("Bye")) }));
  const blank = await traceOf(() => {});
  const differs = (format_version, trace, now) =>
    differsFrom(convertBaseline({ trace, format_version, verdicts: [], judgements: [], unknown: {} }), now, []);

  expect(differs(1, blank, byAxios)).toBe(false);
  expect([differs(2, blank, byAxios), differs(1, blank, byFetch), differs(1, byFetch, byAxios)]).toEqual([
    true,
    true,
    true,
  ]);
});
