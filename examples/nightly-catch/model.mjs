// A stand-in for a model, on loopback. Its luck is seeded, so the demo goes the same way each time.
import { createHash } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:http";

/** For a word in the ticket: the right team, and how often the model finds it. */
const TOPICS = {
  refund: ["billing", 1],
  invoice: ["billing", 1],
  password: ["accounts", 1],
  parcel: ["shipping", 1],
  address: ["shipping", 0.6],
  crashes: ["engineering", 0.9],
  slow: ["engineering", 0.6],
  discount: ["sales", 0.9],
};

export async function startModel() {
  /** `rates` replaces a topic's rate, as when a provider changes the model behind its name. */
  const rates = {};
  let [seed, asked] = ["", new Map()];
  const reseed = (next) => ([seed, asked] = [next, new Map()]);

  function answer([system, ticket]) {
    const [word, [team, rate]] = Object.entries(TOPICS).find(([word]) => ticket.content.includes(word));
    const draw = `${seed}/${word}`;
    asked.set(draw, (asked.get(draw) ?? 0) + 1);
    const luck =
      createHash("sha256")
        .update(`${draw}/${asked.get(draw)}`)
        .digest()
        .readUInt32BE() /
      2 ** 32;
    // Where the prompt has no rule for the topic, it can only guess.
    const chance = system.content.toLowerCase().includes(word) ? (rates[word] ?? rate) : 0.1;
    return luck < chance ? team : "general";
  }

  const server = createServer(async (request, response) => {
    const body = JSON.parse(Buffer.concat(await request.toArray()));
    const message = { role: "assistant", content: answer(body.messages) };
    const usage = { prompt_tokens: 90, completion_tokens: 2 };
    response.setHeader("content-type", "application/json");
    response.end(JSON.stringify({ model: body.model, choices: [{ index: 0, message, finish_reason: "stop" }], usage }));
  });
  await once(server.listen(0, "127.0.0.1").unref(), "listening");
  return { url: `http://127.0.0.1:${server.address().port}/v1`, rates, reseed };
}
