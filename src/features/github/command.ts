import { Command, Option } from "clipanion";
import { BaseCommand, numberFlag } from "../../cli/command.js";
import { escapeTerminal } from "../../report/escape/terminal.js";
import { comment } from "./post-report.js";

export default class CommentCommand extends BaseCommand {
  static override paths = [["comment"]];
  static override usage = Command.Usage({
    category: "Reports",
    description: "Post a Markdown report on a GitHub pull request, or update the one posted before",
    details: `
      The token comes from GITHUB_TOKEN or GH_TOKEN. Under GitHub Actions the pull request is the workflow's own.

      It exits 0 without a comment where the event has no pull request, or where a fork's token is read-only.
    `,
    examples: [
      ["In a workflow, after check --markdown-out report.md", "$0 comment report.md"],
      ["Keep this job's comment apart from another's", "$0 comment report.md --key billing"],
      ["From any other CI", "$0 comment report.md --repo acme/support --pr 42"],
    ],
  });

  file: string = Option.String({ name: "FILE" });
  key: string | undefined = Option.String("--key", { description: "Names the comment, so that jobs keep one each" });
  repo: string | undefined = Option.String("--repo", { description: "OWNER/NAME (default: GITHUB_REPOSITORY)" });
  pr: string | undefined = Option.String("--pr", { description: "The pull request's number (default: the event's)" });
  maxWait: string | undefined = Option.String("--max-wait", {
    description: "The most milliseconds to wait for rate limits, in all (default: 300000)",
  });
  /** This command holds a token, so it runs none of the project's code. */
  override loadsConfig = false;

  async execute(): Promise<number> {
    const result = await comment(this.file, {
      key: this.key,
      repository: this.repo,
      number: numberFlag("--pr", this.pr, { min: 1, whole: true }),
      maxWaitMs: numberFlag("--max-wait", this.maxWait, { min: 0 }) ?? 300_000,
      onWait: (message) => this.warn(escapeTerminal(message)),
    });
    this.print(escapeTerminal(result));
    return 0;
  }
}
