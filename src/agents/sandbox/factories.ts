import { requireOptions, requireText, textList } from "../../platform/arguments.js";
import { HarnessError } from "../../platform/errors.js";
import type { BubblewrapOptions, DockerOptions, SandboxChoice } from "./sandbox.js";

/** A container, under Docker or Podman. With no `image`, one that has the agent is built and kept. */
export function docker(options: DockerOptions = {}): SandboxChoice {
  requireOptions("docker", options, ["image", "baseImage", "agentVersion", "engine", "network", "args"]);
  const { args = [], ...names } = options;
  textList("docker", "flags as args", args, { mayBeEmpty: true });
  for (const [key, value] of Object.entries(names)) if (value !== undefined) requireText("docker", key, value);
  if (options.image && (options.baseImage || options.agentVersion)) {
    throw new HarnessError(
      "docker: baseImage and agentVersion are for an image that is built. Leave them out, or image.",
    );
  }
  return { ...options, kind: "docker" };
}

/** Linux only. The agent sees this machine's programs, but not the user's HOME, and writes only its own folders. */
export function bubblewrap(options: BubblewrapOptions = {}): SandboxChoice {
  requireOptions("bubblewrap", options, ["hide", "readable"]);
  for (const [key, paths = []] of Object.entries(options)) {
    textList("bubblewrap", `paths as ${key}`, paths, { mayBeEmpty: true });
  }
  return { ...options, kind: "bubblewrap" };
}

/** No isolation: the agent works on a copy, with a scratch HOME, but has all the user's rights. */
export function local(): SandboxChoice {
  return { kind: "local" };
}
