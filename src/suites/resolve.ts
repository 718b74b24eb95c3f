import { readFileSync } from "node:fs";
import type { ResolveFnOutput, ResolveHookContext } from "node:module";

/** On a suite's URL: read it as an ES module in a CommonJS project. `all` does so for the files it imports, too. */
export const AS_MODULE = "?agentprdiff-esm=";

export type Resolve = (specifier: string, context: ResolveHookContext) => ResolveFnOutput | Promise<ResolveFnOutput>;

/** Our part of resolving an import, ahead of tsx's: the library itself, and files that must be read as ES modules. */
export function resolveForSuites(
  libraryUrl: string,
  specifier: string,
  context: ResolveHookContext,
  next: Resolve,
): ReturnType<Resolve> {
  if (context.conditions?.includes("require")) return next(specifier, context);
  if (specifier === "agentprdiff") return { url: libraryUrl, format: "module", shortCircuit: true };
  if (specifier.includes(AS_MODULE)) return { url: specifier, format: "module", shortCircuit: true };
  const [parentURL, reach] = context.parentURL?.split(AS_MODULE) ?? [];
  if (reach !== "all") return next(specifier, context);
  const resolved = next(specifier, { ...context, parentURL });
  return resolved instanceof Promise ? resolved.then(asModule) : asModule(resolved);
}

function asModule(found: ResolveFnOutput): ResolveFnOutput {
  const [url = ""] = found.url.split(/\?|%3F/);
  const isOwnCode = /^file:.*\.[jt]sx?$/.test(url) && !url.includes("/node_modules/");
  if (!isOwnCode || !/^\s*(import|export)\b/m.test(readFileSync(new URL(url), "utf8"))) return found;
  return { ...found, url: `${url}${AS_MODULE}all`, format: "module" };
}
