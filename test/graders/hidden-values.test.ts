import { expect, test } from "vitest";
import * as t from "../../src/index.js";
import { inProcess, outcomesOf } from "../support/in-process.js";

const paying = (card) => ({
  mask: [{ field: "output", pattern: /\d{16}/ }],
  agent(_, { trace }) {
    trace.recordToolCall({ name: "pay", arguments: { card } });
    return `Paid with ${card}`;
  },
  expect: [t.sameOutput(), t.sameToolCalls(), t.semantic("Says how it paid", { judge: () => true })],
});
const [ONE, OTHER] = ["4111222233334444", "5500666677778888"];

test("a hidden value passes, is reported as not compared, and leaves no digest in the baseline", async () => {
  const [p, q] = [inProcess(), inProcess()];
  await p.record(paying(ONE), { repeats: 2 });
  await q.record(paying(OTHER), { repeats: 2 });
  const digestsOf = ({ baselines }) => {
    const { verdicts, judgements, noise } = JSON.parse(baselines()["s/one.json"]);
    return [verdicts, judgements[0].key, noise.outputs[0], noise.paths[0].arguments];
  };
  expect(digestsOf(p)).toEqual(digestsOf(q));

  const verdict = await p.check(paying(OTHER));
  expect(outcomesOf(verdict)).toEqual(["pass"]);
  expect(verdict.notes.join("\n")).toMatch(/pay\.card, so it was not compared[\s\S]*sameOutput\(\) did not compare/);
});
