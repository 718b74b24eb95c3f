import { expect, test } from "vitest";
import { command } from "../../src/agents/command.js";
import { runTrial } from "../capture/trials.js";

async function converse(adapter, inputs) {
  const answers = [];
  await runTrial(async (_, trial) => {
    const session = await adapter.open({ ...trial, trial: 0, log() {} });
    for (const input of inputs) answers.push(await session.send(input, []).catch((error) => error.message));
    await session.close();
  });
  return answers;
}

test("a function puts each turn's input among the arguments, as one word that no shell reads", async () => {
  const echo = command((input) => [process.execPath, "-p", "process.argv[1]", input]);
  expect(await converse(echo, ['a "b" $HOME; 語', { order: 7 }])).toEqual(['a "b" $HOME; 語', '{"order":7}']);
});

test("a function that returns a shell line is told to return a list", async () => {
  const line = command((input) => `node agent.js ${input}`);
  expect(await converse(line, ["hi"])).toEqual([expect.stringContaining("needs a list of the program")]);
});
