import * as ai from "ai";
import { VERSION } from "openai/version";
import { expect, test } from "vitest";
import { project } from "../support/project.js";

test("the tests beside this one get version 7 of both SDKs, in their own process and in their projects", () => {
  expect(VERSION).toMatch(/^7\./);
  // The package states no version, and this function is new in 7.
  expect(ai).toHaveProperty("registerTelemetry");
  const repo = project({}, { packages: ["openai", "ai"] });
  for (const name of ["openai", "ai"]) expect(repo.json(`node_modules/${name}/package.json`).version).toMatch(/^7\./);
});
