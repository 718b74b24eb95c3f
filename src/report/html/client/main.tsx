// Starts the report that is one file, from the data that it was written with.
import { render } from "preact";
import { App } from "./app.js";

const page = JSON.parse(document.getElementById("data")?.textContent ?? "");
render(<App page={page} />, document.getElementById("app") as HTMLElement);
