import { contains, suite } from "agentprdiff";
import { route } from "../agent.mjs";

const ticket = (name, input, team) => ({ name, input, expect: [contains(team)] });

export const routing = suite({
  name: "routing",
  agent: route,
  repeats: 5,
  cases: [
    ticket("refund", "I would like a refund.", "billing"),
    ticket("invoice", "Where is my invoice?", "billing"),
    ticket("password", "I forgot my password.", "accounts"),
    ticket("lost_parcel", "My parcel never came.", "shipping"),
    ticket("new_address", "I have a new address.", "shipping"),
    ticket("crash", "The app crashes when I pay.", "engineering"),
    ticket("slow_site", "The site is slow today.", "engineering"),
    ticket("discount", "Is there a discount for schools?", "sales"),
  ],
});
