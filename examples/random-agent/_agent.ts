// Routes a ticket to a team, as unreliably as a model would. SEED decides its luck, so any run can be had again.
import { createHash } from "node:crypto";
import { instrumentTools } from "agentprdiff";

const BREAKS = ["one-case", "everywhere"] as const;
const BREAK = BREAKS.find((name) => name === process.env.BREAK);
if (process.env.BREAK && !BREAK) throw new Error(`BREAK takes one of ${BREAKS.join(", ")}`);

/** For a word in the ticket: the right team, and how often the agent finds it. */
const TOPICS: Record<string, [team: string, accuracy: number]> = {
  refund: ["billing", BREAK === "one-case" ? 0 : 1],
  invoice: ["billing", 1],
  charged: ["billing", 0.9],
  password: ["accounts", 1],
  delete: ["accounts", 0.9],
  parcel: ["shipping", 1],
  address: ["shipping", 0.6],
  crashes: ["engineering", 1],
  slow: ["engineering", 0.6],
  discount: ["sales", 0.9],
};

const tools = instrumentTools({
  search_tickets: (_: { text: string }) => ({ similar: 3 }),
  assign: ({ team }: { team: string }) => ({ assigned: team }),
});

export function triage(ticket: string, { trial }: { trial: number }): string {
  // A draw depends on nothing but its own name, since trials run at once and in any order.
  const chance = (what: string, probability: number): boolean => {
    const hash = createHash("sha256").update([process.env.SEED ?? 0, ticket, trial, what].join("/"));
    return hash.digest().readUInt32BE() / 2 ** 32 < probability;
  };
  const [rightTeam, accuracy] = Object.entries(TOPICS).find(([word]) => ticket.includes(word))?.[1] ?? ["general", 1];

  if (chance("search", 0.5)) tools.search_tickets({ text: ticket });
  const team = chance("team", BREAK === "everywhere" ? accuracy * 0.7 : accuracy) ? rightTeam : "general";
  tools.assign({ team });
  return chance("wording", 0.5) ? `I have passed this on to ${team}.` : `Our ${team} team will be in touch.`;
}
