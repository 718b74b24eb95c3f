// Two servers may have one address, as staging and production do. This finds what tells them apart and is no secret.
import { isLoopback } from "../../core/network.js";
import type { ServerSettings } from "../../core/trace.js";
import { credentialVariables } from "../../redact/secrets.js";
import { PLACEHOLDER_KEY } from "../providers/keys.js";
import type { Variables } from "../proxy/variables.js";

/** A variable with such a name says where a server's work goes. */
const TARGET_NAME =
  /(?:^|_)(?:ENV|ENVIRONMENT|STAGE|TARGET|MODE|PROFILE|REGION|HOST|TENANT|PROJECT|ACCOUNT|DATABASE|DB|NAMESPACE|CLUSTER|BUCKET|WORKSPACE|ORG|SANDBOX|LIVE|DRY_?RUN)(?:_NAME)?$/i;
const INCIDENTAL = /^(?:USER|USERNAME|LOGNAME|\w+_PROXY)$/i;
const STAGE = /^(?:prod|production|staging|stage|dev|development|test|live|sandbox)$/i;
/** A value with more digits may be a key, or may be made anew for each run. */
const PLAIN_WORD = /^(?!(?:.*\d){3})[\w.-]{1,40}$/;
/** Systems hand out the ports from here on at random. */
const FIRST_RANDOM_PORT = 32768;
const SHORTEST_SOURCE = 8;

/** Describes the variables and the arguments that the code gave a stdio server. */
export function settingsOfCommand(args: readonly string[], env: Readonly<Variables>): ServerSettings {
  const ours = Object.entries(process.env);
  // Where the server gets our whole environment, most of that describes the machine.
  const inheritsAll = ours.filter(([name, value]) => env[name] === value).length > ours.length * 0.8;
  const credentials = credentialVariables(env);
  const ofVariables = Object.entries(env).flatMap(([name, value]) => {
    const isIncidental = INCIDENTAL.test(name) || (inheritsAll && process.env[name] === value);
    const setting = value && !isIncidental && settingOf(name, value, credentials.includes(name));
    return setting ? [[name, setting]] : [];
  });
  const ofArguments = args.flatMap((arg, at) => {
    const value = arg.replace(/^-[\w-]+=/, "");
    const from = value.length >= SHORTEST_SOURCE && variableWith((own) => own === value);
    const isLeftOut = from && (hostOf(value) || credentialVariables({ [from]: value }).length > 0);
    return isLeftOut && value !== PLACEHOLDER_KEY ? [[`argument ${at + 1}`, { from }]] : [];
  });
  return Object.fromEntries([...ofVariables, ...ofArguments]);
}

function settingOf(name: string, value: string, isSecret: boolean): ServerSettings[string] | undefined {
  const sameName = process.env[name] === value ? name : undefined;
  if (!isSecret && PLAIN_WORD.test(value) && (TARGET_NAME.test(name) || STAGE.test(value))) {
    // Any variable may hold a word such as "true" by chance.
    const mayBeCopied = Object.entries(process.env).some(([other, own]) => own === value && TARGET_NAME.test(other));
    return { value, from: sameName ?? (mayBeCopied ? "" : undefined) };
  }
  const [host, from] = [hostOf(value), sameName ?? variableWith((own) => own === value)];
  if (host && !isLoopback(host) && PLAIN_WORD.test(host))
    return { value: host, from: from ?? (variableWith((own) => own.includes(host)) && "") };
  return from && (isSecret || host) && value !== PLACEHOLDER_KEY ? { from } : undefined;
}

/** One address may serve several accounts, which only the names of the credentials' variables tell apart. */
export function settingsOfHttpServer(url: URL, address: string, headers?: Headers): ServerSettings | undefined {
  const credentials = [...(headers ?? []), ...url.searchParams].flatMap(([name, text]) => {
    const value = text.replace(/^(?:bearer|token) /i, "");
    const from = value.length >= SHORTEST_SOURCE && value !== PLACEHOLDER_KEY && variableWith((own) => own === value);
    return from && credentialVariables({ [from]: value }).length > 0 ? [[name, { from }]] : [];
  });
  const local = settingsOfLocalServer(url, address);
  return credentials.length > 0 ? { ...local, ...Object.fromEntries(credentials) } : local;
}

/** A port that the system chose means nothing, so such a server is known only by the number in its `address`. */
function settingsOfLocalServer(url: URL, address: string): ServerSettings | undefined {
  if (!isLoopback(url.hostname)) return undefined;
  const from = variableWith((own) => own === url.port || (URL.canParse(own) && new URL(own).origin === url.origin));
  if (from) return { port: { from } };
  const isFixed = from === undefined && url.port !== "" && Number(url.port) < FIRST_RANDOM_PORT;
  const number = address.endsWith(url.pathname.replace(/\/+$/, "") || url.host) ? "1" : address.split("/").at(-1);
  return isFixed ? { port: { value: url.port, from: "" } } : { number: { value: number, from: "" } };
}

function hostOf(value: string): string | undefined {
  // Where a password holds a slash or the like, a part of it would be taken for the host.
  const url = /^[a-z][\w+]+:\/\/(?:[^/?#@]*@)?[^@]*$/i.test(value) && URL.canParse(value) ? new URL(value) : undefined;
  return url?.hostname || undefined;
}

/** Returns the name of our one variable whose value fits, or empty text if there are several. */
function variableWith(fits: (value: string) => boolean): string | undefined {
  const names = Object.keys(process.env).filter((name) => process.env[name] && fits(process.env[name]));
  return names.length > 1 ? "" : names[0];
}
