import { expect, test } from "vitest";
import { bubblewrap, docker } from "../../src/agents/sandbox/factories.js";

test("a sandbox's option of the wrong kind is refused as the suite loads, and never blamed on the agent", () => {
  expect(() => bubblewrap({ readable: "~/.rustup" })).toThrow("bubblewrap(): readable must be a list of paths");
  expect(() => docker({ args: "--memory=4g" })).toThrow("docker(): args must be a list of flags");
  expect(() => docker({ agentVersion: 2 })).toThrow("docker(): agentVersion must be");
  expect([bubblewrap({ hide: undefined }).kind, docker({ image: undefined }).kind]).toEqual(["bubblewrap", "docker"]);
});
