import { fileURLToPath } from "node:url";
import {
  command,
  contains,
  costLtUsd,
  noToolCalled,
  sameToolCalls,
  suite,
  toolCalled,
  toolSequence,
} from "agentprdiff";
import { scriptedModel } from "./_model.js";

export const helpDesk = suite({
  name: "python_agent",
  description: "A library's help desk, written in Python",
  agent: command([process.platform === "win32" ? "python" : "python3", "agent.py"], {
    cwd: fileURLToPath(new URL(".", import.meta.url)),
    env: process.env.REAL_MODEL ? {} : await scriptedModel(),
  }),
  expect: [sameToolCalls(), costLtUsd(0.01)],
  cases: [
    {
      name: "book_is_in",
      input: 'Do you have "Middlemarch"?',
      expect: [toolCalled("find_book", { args: { title: "Middlemarch" } }), contains("F-12")],
    },
    {
      name: "book_is_out",
      input: 'I would like to borrow "Moby-Dick". Reserve it if it is out.',
      expect: [toolSequence(["find_book", "place_hold"]), contains("hold")],
    },
    { name: "opening_hours", input: "When are you open?", expect: [noToolCalled("place_hold")] },
  ],
});
