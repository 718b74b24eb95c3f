import { existsSync } from "node:fs";
import { join } from "node:path";
import { describe, test } from "vitest";
import { CHECKOUT } from "./project.js";

/** Tests on other people's data, which lives beside the checkout and is skipped, saying so, where it is absent. */
export function describeShared(title, folder, body) {
  const dir = join(CHECKOUT, "../shared/data", folder);
  if (existsSync(dir)) return describe(title, () => body(dir));
  console.warn(`Skipped "${title}": ../shared/data/${folder} is absent`);
  return test.skip(`${title} (needs ../shared/data/${folder})`, () => {});
}
