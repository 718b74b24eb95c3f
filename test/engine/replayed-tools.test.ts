import { join } from "node:path";
import { expect, test } from "vitest";
import { checkSuites } from "../../src/engine/baselines/check.js";
import { recordSuites } from "../../src/engine/baselines/record.js";
import { instrumentTools, suite } from "../../src/index.js";
import { clientOf, loop, user } from "../capture/trials.js";
import { scratchDir } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

/** The model saves the note that the prompt ends with. */
async function notes() {
  const model = await startScriptedModel(({ messages }) =>
    messages.at(-1).role === "tool"
      ? { text: "Done." }
      : { toolCalls: [{ name: "save", arguments: { note: messages[0].content.split(" ").at(-1) } }] },
  );
  const saved = [];
  const tools = instrumentTools({ save: ({ note }) => saved.push(note) }, { replay: true });
  const root = join(scratchDir(), "root");
  const optionsFor = (prompt, reads) => {
    const agent = () => loop(clientOf(model), [user(prompt)], tools);
    return {
      root,
      replayOrLive: true,
      suites: [suite({ name: "s", agent, reads, cases: [{ name: "a", input: "" }] })],
    };
  };
  await recordSuites(optionsFor("Save milk"));
  expect(saved.splice(0)).toEqual(["milk"]);
  return { saved, optionsFor };
}

test.each([1, 3])("a recorded call does not run again once the model is live (%i trials)", async (repeats) => {
  const { saved, optionsFor } = await notes();
  const { exit_code, run } = await recordSuites({ ...optionsFor("Please save milk"), repeats });
  expect([exit_code, run.cases[0].written, saved]).toEqual([0, "updated", []]);
});

test("a new call is held, unless it is listed as a read or writes are allowed", async () => {
  const { saved, optionsFor } = await notes();
  const { exit_code, cases } = await checkSuites("check", optionsFor("Save eggs"));
  const miss = { held: true, summary: "tool `save` was held back: its arguments differ" };
  expect([exit_code, cases[0].shown.replay.miss, saved]).toMatchObject([1, miss, []]);
  await checkSuites("check", optionsFor("Save eggs", ["save"]));
  await checkSuites("check", { ...optionsFor("Save rice"), allowWrites: true });
  expect(saved).toEqual(["eggs", "rice"]);
});
