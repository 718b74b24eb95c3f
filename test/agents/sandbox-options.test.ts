import { expect, test } from "vitest";
import { bubblewrap, docker } from "../../src/agents/sandbox/factories.js";

test("a sandbox's option of the wrong kind is refused as the suite loads, and never blamed on the agent", () => {
  expect(() => bubblewrap({ readable: "~/.rustup" })).toThrow("needs a list of paths as readable");
  expect(() => docker({ args: "--memory=4g" })).toThrow("needs a list of flags as args");
  expect(() => docker({ agentVersion: 2 })).toThrow("needs agentVersion as a string");
  expect([bubblewrap({ hide: undefined }).kind, docker({ image: undefined }).kind]).toEqual(["bubblewrap", "docker"]);
});
