import { type Case, suite, toolCalled } from "agentprdiff";
import { triage } from "./_agent.js";

function ticket(name: string, input: string, team: string): Case<string> {
  return { name, input, expect: [toolCalled("assign", { args: { team } })] };
}

export const triaging = suite({
  name: "triage",
  description: "An agent that words things differently each time, and is sometimes wrong",
  agent: triage,
  repeats: 10,
  // It calls no model, so there is nothing to replay.
  replay: false,
  cases: [
    ticket("refund", "I would like a refund.", "billing"),
    ticket("invoice", "Where is my invoice?", "billing"),
    ticket("double_charge", "You charged me twice.", "billing"),
    ticket("password", "I forgot my password.", "accounts"),
    ticket("delete_account", "Please delete my account.", "accounts"),
    ticket("lost_parcel", "My parcel never came.", "shipping"),
    ticket("new_address", "I have a new address.", "shipping"),
    ticket("crash", "The app crashes when I pay.", "engineering"),
    ticket("slow_site", "The site is slow today.", "engineering"),
    ticket("discount", "Is there a discount for schools?", "sales"),
  ],
});
