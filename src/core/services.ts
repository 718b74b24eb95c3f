import * as v from "valibot";
import { expecting, NOT_BLANK, textWhere } from "../platform/schema.js";

/**
 * Each key is a variable that gives the agent a service's address. A service is a shell command that listens on
 * `$PORT`. `url` is the variable's value, by default `http://127.0.0.1:$PORT`.
 */
export type Services = Readonly<Record<string, string | { command: string; url?: string }>>;

const NAME = textWhere(
  (name) => /^[A-Za-z_]\w*$/.test(name) && !/^(?:PORT|PATH|HOME|TMPDIR)$/i.test(name),
  "the name of a variable for its address, such as API_URL",
);
const ADDRESS = textWhere((url) => url.includes("$PORT"), "an address with $PORT in it");
const SERVICE = expecting(
  "a shell command, or { command, url } with $PORT in the url",
  v.union([NOT_BLANK, v.strictObject({ command: NOT_BLANK, url: v.optional(ADDRESS) })]),
);

export const SERVICES: v.GenericSchema<unknown, Services> = v.pipe(
  v.custom(
    (value) => typeof value === "object" && !Array.isArray(value),
    "commands by variable, as in API_URL: node api.mjs",
  ),
  v.record(NAME as v.GenericSchema<string>, SERVICE, "commands by variable, as in API_URL: node api.mjs"),
);
