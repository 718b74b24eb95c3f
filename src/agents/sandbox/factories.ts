import * as v from "valibot";
import { HarnessError } from "../../platform/errors.js";
import { listOf, NOT_EMPTY, oneOf, readOptions } from "../../platform/schema.js";
import type { BubblewrapOptions, DockerOptions, SandboxChoice } from "./sandbox.js";

/** Runs the agent in a Docker or Podman container. With no `image`, one that has the agent is built and kept. */
export function docker(options: DockerOptions = {}): SandboxChoice {
  const names = v.entriesFromList(["image", "baseImage", "agentVersion", "engine", "network"], NOT_EMPTY);
  readOptions("docker", { ...names, args: listOf(NOT_EMPTY, "a list of flags") }, options);
  if (options.image && (options.baseImage || options.agentVersion)) {
    throw new HarnessError(
      "docker: baseImage and agentVersion are for an image that is built. Leave out either them or image.",
    );
  }
  return { ...options, kind: "docker" };
}

/** Runs the agent under bubblewrap (Linux). It sees this machine's programs, not HOME, and writes only its folders. */
export function bubblewrap(options: BubblewrapOptions = {}): SandboxChoice {
  const paths = v.entriesFromList(["hide", "readable"], listOf(NOT_EMPTY, "a list of paths"));
  readOptions("bubblewrap", { ...paths, network: oneOf(["open", "model"]) }, options);
  return { ...options, kind: "bubblewrap" };
}

/** Runs the agent with no isolation. It works on a copy with a scratch HOME, but has all the user's rights. */
export function local(): SandboxChoice {
  return { kind: "local" };
}
