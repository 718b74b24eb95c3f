// Starts the app that `agentprdiff ui` serves.
import { render } from "preact";
import { onDecisionKey } from "./buttons.js";
import { Served } from "./served.js";

addEventListener("keydown", onDecisionKey);
render(<Served />, document.getElementById("app") as HTMLElement);
