import type { Duplex } from "node:stream";
import type { ToolFailure } from "../../core/tool-calls.js";
import type { Network, WireRequest } from "../../core/transport.js";
import type { LaunchRequest } from "../children/admit.js";
import type { Launch } from "../children/programs.js";
import type { Dialer } from "./dialer.js";

/** A route is what a token stands for: one child's way through the proxy. */
export interface Route {
  /** Its methods run as the code that started the child, so that requests fall under the right trial and tool. */
  readonly network: Network;
  readonly dialer: Dialer;
  /** These are the upstreams of the base URLs that lead to the proxy. */
  readonly bases: URL[];
  readonly sockets: Set<Duplex>;
  /** Hears of a request before its body is read. What it returns is called when the response has ended. */
  onRequest?(request: WireRequest): (() => void) | undefined;
  /** Tells whether a tunnel to this `tls://` address is to be piped without being opened. */
  staysUnread(address: string): boolean;
  /** Decides on a program that the child wants to start. */
  admit(request: LaunchRequest): Launch | Error;
  /** Hears that one of the child's tools threw, which its prompts don't show. */
  noteToolFailure?(failure: ToolFailure): void;
  /** Reports a failure that is not the agent's. */
  fail(error: Error): void;
}

/** This is where a request or a tunnel leads. */
export interface Destination {
  route: Route;
  url: URL;
  /** This is the path and query as the child wrote them. A URL tidies them, which would break a signature. */
  path?: string;
}
