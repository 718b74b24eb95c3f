import * as v from "valibot";
import { TEXT } from "../platform/schema.js";

export const TEST_PLACE = v.object({
  runner: v.picklist(["vitest", "jest"], "vitest or jest"),
  /** It is relative to the working folder, with forward slashes. */
  file: TEXT,
  /** The names of its blocks and its own, as the runner shows them. */
  name: TEXT,
});

/** The test that ran a case. No command of ours can load its file. */
export type TestPlace = v.InferOutput<typeof TEST_PLACE>;
