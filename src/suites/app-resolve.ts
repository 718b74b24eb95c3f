// Resolves an ES module's import as the app does, for the hooks on either thread.
import type { ResolveFnOutput } from "node:module";
import { isAbsolute } from "node:path";
import { pathToFileURL } from "node:url";
import { type Aliases, AS_TEXT, appImport, firstFound, isMarker } from "./app-imports.js";

export type Importer = { parentURL?: string; importAttributes?: { type?: string } };

/** It returns undefined if the import means what it says. `next` takes any other specifier in its place. */
export function resolveAsApp<Found extends ResolveFnOutput | Promise<ResolveFnOutput>>(
  specifier: string,
  { parentURL, importAttributes }: Importer,
  aliases: Aliases,
  next: (specifier: string) => Found,
): Found | ResolveFnOutput | undefined {
  if (isMarker(specifier)) return { url: "data:text/javascript,", shortCircuit: true };
  const meant = appImport(specifier, parentURL, aliases, importAttributes?.type);
  if (!meant) return undefined;
  const found = firstFound(meant.targets, (target) => next(isAbsolute(target) ? pathToFileURL(target).href : target));
  const asMeant = (one: ResolveFnOutput): ResolveFnOutput => (meant.isText(one.url) ? asText(one) : one);
  return found instanceof Promise ? (found.then(asMeant) as Found) : asMeant(found as ResolveFnOutput);
}

function asText({ url }: ResolveFnOutput): ResolveFnOutput {
  return { url: url.split("?")[0] + AS_TEXT, format: "module", importAttributes: {}, shortCircuit: true };
}
