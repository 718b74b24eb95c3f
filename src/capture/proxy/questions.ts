import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type { Answer, Question } from "../children/ask.js";
import { addressesOfLibrary } from "../children/native-libraries.js";
import { asHttp } from "../clients/raw-http.js";
import type { Route } from "./route.js";

/** Answers a child that asks whether it may start a program, load a library, or connect by itself, or that tells of a failed tool. */
export async function answerQuestion(route: Route, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const question = (await json(incoming)) as Question;
  if ("failure" in question) {
    route.noteToolFailure?.(question.failure);
    return void outgoing.end("{}");
  }
  const result = "launch" in question ? route.admit(question.launch) : firstRefusal(route, addressesIn(question));
  const answer: Answer = result instanceof Error ? { refusal: result.message } : { launch: result };
  outgoing.end(JSON.stringify(answer));
}

function addressesIn(question: Exclude<Question, { launch: unknown } | { failure: unknown }>): string[] {
  if ("library" in question) return addressesOfLibrary(question.library);
  const url = "http" in question ? asHttp(question.http) : question.connect;
  return url ? [url] : [];
}

function firstRefusal({ network }: Route, addresses: readonly string[]): Error | undefined {
  return addresses.map((url) => network.connect({ url })).find(Boolean);
}
