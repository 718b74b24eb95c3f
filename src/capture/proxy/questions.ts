import type { IncomingMessage, ServerResponse } from "node:http";
import { json } from "node:stream/consumers";
import type { Answer, Question } from "../children/ask.js";
import type { Route } from "./route.js";

/** Answers a child that asks whether it may start a program, or connect by itself. */
export async function answerQuestion(route: Route, incoming: IncomingMessage, outgoing: ServerResponse): Promise<void> {
  const question = (await json(incoming)) as Question;
  const result = "launch" in question ? route.admit(question.launch) : route.network.connect({ url: question.connect });
  const answer: Answer = result instanceof Error ? { refusal: result.message } : { launch: result };
  outgoing.end(JSON.stringify(answer));
}
