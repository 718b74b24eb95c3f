import type { CommandOptions } from "../command-session.js";
import type { HttpOptions } from "../http-session.js";

export interface ServiceOptions<Input = never, Body = never>
  extends CommandOptions,
    Omit<HttpOptions<Input, Body>, "trace"> {
  /** Each input is posted here. `$PORT` stands for a free port, also in the command and in `env`. */
  url: string;
  /** The server is ready once this path answers a GET with a 2xx. By default it is ready once it reads requests. */
  ready?: string;
  /** How long the server may take to get ready. Default: 60,000. */
  startTimeoutMs?: number;
  /** A turn ends once the server has answered, and has then made no request for this long. Default: 250. */
  quietMs?: number;
}
