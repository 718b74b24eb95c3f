import { runGit, tryGit } from "../../platform/git/run.js";

/** Sets a diff driver's textconv command in this clone's settings, and says whether it was anything else before. */
export async function setTextconv(top: string, driver: string, command: string): Promise<boolean> {
  const key = `diff.${driver}.textconv`;
  const { stdout } = await tryGit(top, ["config", "--local", "--get", key]);
  if (stdout === `${command}\n`) return false;
  await runGit(top, ["config", "--local", "--replace-all", key, command]);
  return true;
}
