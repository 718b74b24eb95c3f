import { once } from "node:events";
import { text } from "node:stream/consumers";
import { Command, Option } from "clipanion";
import { BaseCommand, numberFlag } from "../../cli/command.js";
import { SELF } from "../../cli/self.js";
import { ENDING_SIGNALS } from "../../platform/limits.js";
import { accept } from "./decide.js";
import { cliOf } from "./project.js";
import { serve } from "./server.js";

export default class UiCommand extends BaseCommand {
  static override paths = [["ui"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Review saved runs in a browser: accept, reject, rerun and compare",
    details: `
      It serves the HTML report's app to this machine alone, and prints its address. Whoever has that address can
      change baselines and run cases, so keep it to yourself. Ctrl-C ends it.
    `,
    examples: [
      ["Review the last run", "$0 ui"],
      ["On a port that you forward over SSH", "$0 ui --port 4777"],
    ],
  });

  port = Option.String("--port", { description: "The port to listen on (default: any free one)" });
  /** The server passes this flag to accept in a new process, which reads the request from stdin and prints JSON. */
  json = Option.Boolean("--accept-shown", { hidden: true });

  /** It is copied before the config file loads `.env`, so that a new process reads that file afresh. */
  private readonly env = { ...process.env };

  async execute(): Promise<number> {
    return this.json ? this.acceptShown() : this.serve();
  }

  private async serve(): Promise<number> {
    const { root, env } = this;
    const port = numberFlag("--port", this.port, { min: 1, max: 65535, whole: true }) ?? 0;
    const { routesOf } = await import("./routes.js");
    const server = await serve(
      routesOf({ root, runViews: this.context.runViews, cli: cliOf(SELF, root, { env }) }),
      port,
    );
    const ended = Promise.race(ENDING_SIGNALS.map((signal) => once(process, signal)));
    this.print(server.address);
    this.warn("Open this address in a browser. It holds a token, so keep it to yourself. Ctrl-C ends the server.");
    await ended;
    await server.close();
    return 0;
  }

  private async acceptShown(): Promise<number> {
    const { reason, ...decision } = JSON.parse(await text(process.stdin));
    this.print(JSON.stringify(await accept(this.root, decision, { reason, defaultFiles: this.context.config.files })));
    return 0;
  }
}
