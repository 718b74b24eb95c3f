// templates/shell-prefix.sh runs this built file. It asks the proxy about a command line, and prints how to start that.
import { PROXY_VARIABLE } from "../proxy/variables.js";
import { askProxy } from "./ask.js";
import { shellCommands } from "./shell-commands.js";

const [line = "", NODE_OPTIONS] = process.argv.slice(2);
const env: NodeJS.ProcessEnv = { ...process.env, NODE_OPTIONS };
/** The Bash tool wraps the model's command in a set-up of its own, for the user's shell. Hooks and servers come bare. */
const wrapped = / && pwd -P >\| [^\n]+$/.test(line) && shellCommands(line)?.findLast(([name]) => name === "eval");
const file = (wrapped && env.SHELL) || "/bin/sh";
const args = ["-c", wrapped ? wrapped.slice(1).join(" ") : line];
const quoted = (word: string): string => `'${word.replaceAll("'", "'\\''")}'`;

void askProxy(env[PROXY_VARIABLE] ?? "", { launch: { file, args, cwd: process.cwd(), env } }).then(
  ({ refusal, launch }) => {
    if (!launch) return void process.stdout.write(`echo ${quoted(refusal ?? "")} >&2; exit 126`);
    const changes = Object.keys({ ...env, ...launch.env }).flatMap((name) => {
      const value = launch.env[name];
      if (value === env[name]) return [];
      return value === undefined ? `unset ${name}` : `export ${name}=${quoted(value)}`;
    });
    const words = [launch.file, ...launch.args.slice(0, -1), line];
    process.stdout.write([...changes, `exec ${words.map(quoted).join(" ")}`].join("\n"));
  },
);
