import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../../platform/json.js";
import { runProcess } from "../../platform/process/run.js";
import { shellQuote } from "../../platform/text.js";
import { type DockerOptions, fatalError, outputTail, type SandboxNeeds } from "./sandbox.js";
import { withScratch } from "./scratch.js";

export const DEFAULT_BASE_IMAGE = "docker.io/library/node:22-bookworm";

/** Pulls the given image if it is missing. With none given, builds one with the agent, once for each Dockerfile. */
export async function imageFor(engine: string, options: DockerOptions, npm: SandboxNeeds["npm"]): Promise<string> {
  const recipe = recipeOf(options, npm);
  const image = options.image ?? `agentprdiff-${npm.name.split("/").at(-1)}:${fingerprint(recipe)}`;
  if ((await runProcess([engine, "image", "inspect", image])).exitCode === 0) return image;

  const result = options.image
    ? await runProcess([engine, "pull", image])
    : await withScratch(({ folders }) => {
        const file = join(folders.workspace, "Dockerfile");
        writeFileSync(file, recipe);
        const network = options.network === "host" ? ["--network=host"] : [];
        return runProcess([engine, "build", "--force-rm", ...network, "--tag", image, "-f", file, folders.workspace]);
      });
  if (result.exitCode === 0) return image;
  const failed = options.image ? `pull ${image}` : `build an image on ${options.baseImage ?? DEFAULT_BASE_IMAGE}`;
  throw fatalError(
    `${engine} could not ${failed}. Give docker() an 'image' that has the agent.\n${outputTail(result)}`,
  );
}

function recipeOf({ baseImage = DEFAULT_BASE_IMAGE, agentVersion }: DockerOptions, npm: SandboxNeeds["npm"]): string {
  const programs = Object.entries(npm.programs ?? {}).map(
    ([command, name]) => `RUN command -v ${command} || (apt-get update && apt-get install -y ${name})`,
  );
  // From version 12, npm runs only the install scripts that are allowed by name. Two agents link their program in one.
  const install = `RUN npm install --global ${shellQuote(`${npm.name}@${agentVersion ?? npm.version}`)} --allow-scripts=${npm.name}`;
  return [`FROM ${baseImage}`, "USER 0", ...programs, install, ""].join("\n");
}
