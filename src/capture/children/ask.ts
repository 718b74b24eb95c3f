// A child asks the proxy before it starts a program, or sends something that doesn't go through the proxy.
import { request } from "node:http";
import { json } from "node:stream/consumers";
import type { ToolFailure } from "../../core/tool-calls.js";
import { QUESTION_PATH } from "../proxy/variables.js";
import type { LaunchRequest } from "./admit.js";
import type { Library } from "./native-libraries.js";
import type { Launch } from "./programs.js";

/** `http` is the address of a connection that was let through, and is about to carry HTTP. `failure` only informs. */
export type Question =
  { connect: string } | { http: string } | { library: Library } | { launch: LaunchRequest } | { failure: ToolFailure };

export interface Answer {
  refusal?: string;
  /** Start this in place of the program that was asked about. */
  launch?: Launch;
}

export function askProxy(proxy: string, question: Question, socketPath?: string): Promise<Answer> {
  const { origin, username, password } = new URL(proxy);
  const headers = { "proxy-authorization": `Basic ${btoa(`${username}:${password}`)}` };
  return new Promise((resolve, reject) => {
    request(origin + QUESTION_PATH, { method: "POST", headers, socketPath, agent: false }, (response) =>
      resolve(response.statusCode === 200 ? (json(response) as Promise<Answer>) : { refusal: "its case is over" }),
    )
      .on("error", reject)
      .end(JSON.stringify(question));
  });
}
