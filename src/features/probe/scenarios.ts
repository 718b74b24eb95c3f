import { statSync } from "node:fs";
import { join, resolve } from "node:path";
import { HarnessError } from "../../platform/errors.js";
import { listFolder, readUserText } from "../../platform/files.js";
import { templatePath } from "../../platform/package-files.js";
import { displayPath } from "../../platform/paths.js";
import { foldName } from "../../platform/text.js";
import { parseScenario, type ScenarioFields } from "./scenario-file.js";

export interface Scenario extends ScenarioFields {
  /** The tool is the name of the scenario's folder. */
  tool: string;
  name: string;
  /** The agent is expected to use this command. */
  program: string;
  prompt: string;
  isShipped: boolean;
  /** The front matter has these keys, which mean nothing to us. */
  unknownKeys?: string[];
}

type ScenarioFile = Pick<Scenario, "tool" | "name" | "isShipped"> & { path: string };

const PROJECT_FOLDER = "scenarios";
const EXTENSION = /\.txt$/i;
const MAX_BYTES = 1024 * 1024;

const isSame = (left: string, right: string): boolean => foldName(left) === foldName(right);

export const labelOf = ({ tool, name }: Pick<Scenario, "tool" | "name">): string => `${tool}/${name}`;

/** Lists the project's files first, and then the shipped ones that they don't replace. */
function scenarioFiles(): ScenarioFile[] {
  const filesIn = (folder: string, isShipped: boolean): ScenarioFile[] =>
    listFolder(folder).flatMap((tool) =>
      listFolder(join(folder, tool))
        .filter((file) => EXTENSION.test(file) && !/^[._]/.test(file))
        .map((file) => ({ tool, name: file.replace(EXTENSION, ""), isShipped, path: join(folder, tool, file) })),
    );
  const own = filesIn(PROJECT_FOLDER, false);
  const shipped = filesIn(templatePath("scenarios"), true);
  return [...own, ...shipped.filter((file) => !own.some((mine) => isSame(labelOf(mine), labelOf(file))))];
}

function filesOfTool(tool: string): ScenarioFile[] {
  const all = scenarioFiles();
  const files = all.filter((file) => isSame(file.tool, tool));
  if (files.length > 0) return files;
  const known = [...new Set(all.map((file) => file.tool))].join(", ");
  throw new HarnessError(
    `there are no scenarios for '${tool}'. Write a task into ${PROJECT_FOLDER}/${tool}/NAME.txt, or choose from: ${known}.`,
  );
}

/** Lists the paths of the project's own scenarios. */
export function ownScenarioFiles(): string[] {
  return scenarioFiles().flatMap(({ isShipped, path }) => (isShipped ? [] : resolve(path)));
}

export function scenarioNames(tool: string): string[] {
  return filesOfTool(tool).map(({ name }) => name);
}

export function findScenario(tool: string, name: string | undefined): Scenario {
  const files = filesOfTool(tool);
  const wanted = name?.replace(EXTENSION, "");
  const file = files.find((one) => one.name === wanted) ?? files.find((one) => isSame(one.name, wanted ?? ""));
  if (file) return readScenario(file);
  const cause =
    wanted === undefined
      ? "name a scenario with --scenario"
      : `there is no ${PROJECT_FOLDER}/${tool}/${wanted}.txt, and none of that name is shipped`;
  throw new HarnessError(`${cause}. ${tool} has: ${files.map((one) => one.name).join(", ")}.`);
}

/** Lists the project's scenarios of a tool, or of all tools. If the project has none, it lists the shipped ones. */
export function benchmarkScenarios(tool: string | undefined): Scenario[] {
  const files = tool === undefined ? scenarioFiles() : filesOfTool(tool);
  const own = files.filter(({ isShipped }) => !isShipped);
  return (own.length > 0 ? own : files).map(readScenario);
}

function readScenario({ path, ...file }: ScenarioFile): Scenario {
  const label = displayPath(path);
  if ((statSync(path, { throwIfNoEntry: false })?.size ?? 0) > MAX_BYTES) {
    throw new HarnessError(
      `${label}: it is over the limit of 1 MiB. Put large inputs in a folder, and give --work-dir.`,
    );
  }
  const unknownKeys: string[] = [];
  const fields = parseScenario(readUserText(path) ?? "", label, (key) => unknownKeys.push(key));
  return { ...fields, ...file, ...(unknownKeys.length > 0 && { unknownKeys }), program: fields.tool ?? file.tool };
}
