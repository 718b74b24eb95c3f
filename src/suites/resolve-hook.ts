// A module resolution hook. It is built as a file of its own, since older Nodes run hooks on another thread.
import { readFileSync } from "node:fs";
import type { ResolveFnOutput, ResolveHookContext } from "node:module";

/** On a suite's URL: read it as an ES module in a CommonJS project. `all` does so for the files it imports, too. */
export const AS_MODULE = "agentprdiff-esm";

type Next = (specifier: string, context: ResolveHookContext) => ResolveFnOutput | Promise<ResolveFnOutput>;

let libraryUrl = "";

export function initialize(url: string): void {
  libraryUrl = url;
}

export function resolve(specifier: string, context: ResolveHookContext, next: Next): ReturnType<Next> {
  const isRequire = context.conditions?.includes("require") ?? false;
  if (specifier === "agentprdiff" && !isRequire) return { url: libraryUrl, format: "module", shortCircuit: true };
  const inherited = context.parentURL?.includes(`${AS_MODULE}=all`) ?? false;
  const resolved = next(specifier, context);
  if (isRequire || !(inherited || specifier.includes(`${AS_MODULE}=`))) return resolved;
  return resolved instanceof Promise
    ? resolved.then((found) => asModule(found, inherited))
    : asModule(resolved, inherited);
}

function asModule(found: ResolveFnOutput, inherited: boolean): ResolveFnOutput {
  const url = new URL(found.url);
  const isOwnCode =
    url.protocol === "file:" && /\.[jt]sx?$/.test(url.pathname) && !url.pathname.includes("/node_modules/");
  if (!isOwnCode || (inherited && !/^\s*(import|export)\b/m.test(readFileSync(url, "utf8")))) return found;
  if (inherited) url.search = `${AS_MODULE}=all`;
  return { ...found, url: url.href, format: "module" };
}
