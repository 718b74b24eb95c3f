import { isHttpUrl } from "../../platform/text.js";
import { fatalError } from "../sandbox/sandbox.js";
import type { InternalOptions } from "./options.js";
import type { AgentSpec, LaunchRequest } from "./spec.js";

/** Agents insist on a key, even for a local server that wants none. */
const NO_KEY = "none";

export type Access = Pick<LaunchRequest, "baseUrl" | "key">;

/** Finds the agent's base URL and key. It throws if the agent has no way to log in, so that it is never started. */
export function accessOf(spec: AgentSpec, options: InternalOptions): Access {
  // With a `baseUrl`, `vendor/model` is only a name, and that vendor's key must not be sent there.
  const { keyVariables, baseUrlVariable = "" } = spec.endpoint(options.baseUrl ? undefined : options.model);
  const read = (name: string): string | undefined => (options.env?.[name] ?? process.env[name])?.trim() || undefined;
  const baseUrl = options.baseUrl ?? read(baseUrlVariable);
  if (baseUrl !== undefined && !isHttpUrl(baseUrl)) {
    throw fatalError(`${baseUrlVariable} must be a URL that starts with http:// or https://.`);
  }

  const [usual = ""] = keyVariables;
  const { credential, apiKeyEnv } = options;
  const source = credential ? credential.variable : (apiKeyEnv ?? keyVariables.find(read));
  const variable = keyVariables.find((name) => name === source) ?? usual;
  const value = credential?.value ?? (source && read(source));
  if (value) return { baseUrl, key: { variable, value } };
  if (apiKeyEnv) throw fatalError(`${spec.title} has no key: the variable that apiKeyEnv names is not set.`);

  const passesLogin = options.passHome?.some((path) =>
    spec.loginFile.startsWith(path.replaceAll("\\", "/").replace(/^~?\//, "")),
  );
  if (baseUrl && !passesLogin) return { baseUrl, key: { variable, value: NO_KEY } };
  // A cloud's own credentials, or a wrapper program, may log the agent in.
  const mayHaveOtherLogin = options.passHome?.length || options.passEnv?.length || options.env || options.executable;
  if (mayHaveOtherLogin) return { baseUrl, key: undefined };
  throw fatalError(
    `${spec.title} has no credentials. Set ${keyVariables.slice(0, 2).join(" or ")}, ` +
      `or pass it your login with --pass-home ${spec.loginFile} (or the option passHome).`,
  );
}
