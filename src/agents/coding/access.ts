import { isHttpUrl } from "../../platform/text.js";
import { fatalError, HOST_ALIAS, OPEN_NETWORK, type SandboxNetwork, withHost } from "../sandbox/sandbox.js";
import type { InternalOptions } from "./options.js";
import type { AgentSpec, LaunchRequest } from "./spec.js";

/** Agents insist on a key, even for a local server that wants none. */
const NO_KEY = "none";

/** The URL and the key are the real ones. */
export interface Access extends Pick<LaunchRequest, "baseUrl" | "key"> {
  /** Our proxy sends the agent's calls here. Without it, the agent calls its model by itself. */
  upstream: string | undefined;
  /** The user handed the key to the agent by name. */
  isKeyPassed: boolean;
}

/** Either the agent or its sandbox may close the network. */
export function networkOf({ network, sandbox }: InternalOptions): SandboxNetwork {
  return network === "model" || (sandbox?.kind !== "local" && sandbox?.network === "model") ? "model" : "open";
}

/** Finds the agent's way to its model. It throws if a key would have to enter the sandbox unasked. */
export function accessOf(spec: AgentSpec, options: InternalOptions): Access {
  const { baseUrl, key } = loginOf(spec, options);
  const upstream = baseUrl
    ? withHost(baseUrl, [HOST_ALIAS], "127.0.0.1")
    : key && spec.endpoint(options.model).vendorUrl;
  const isKeyPassed = options.passEnv?.some((name) => key && process.env[name]?.trim() === key.value) ?? false;
  if (upstream === undefined && networkOf(options) === "model") {
    throw fatalError(
      `with this login ${spec.title} calls its model by itself, so the network can't be closed to all else. ` +
        `Give it an API key and, for a provider that we don't know, a base URL. ${OPEN_NETWORK}`,
    );
  }
  if (upstream === undefined && key && !isKeyPassed) {
    const name = options.apiKeyEnv ?? key.variable;
    throw fatalError(
      `${spec.title} would have to hold ${name} itself, since we don't know the host of '${options.model}'. ` +
        `Give a base URL, which keeps the key outside the sandbox. Or hand the key over with --pass-env ${name} (or the option passEnv).`,
    );
  }
  return { baseUrl, key, upstream, isKeyPassed };
}

/** Finds the agent's base URL and key. It throws if the agent has no way to log in, so that it is never started. */
function loginOf(spec: AgentSpec, options: InternalOptions): Pick<Access, "baseUrl" | "key"> {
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
