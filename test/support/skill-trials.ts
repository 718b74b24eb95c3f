import { chmodSync, existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { project, scratchDir } from "./project.js";

export const skillText = (name, description, body) => `---\nname: ${name}\ndescription: ${description}\n---\n${body}\n`;

/** Commits a first state, then `count` changes that each add `src/opN.js` with its test. Returns their hashes. */
export function addHistory(repo, count) {
  repo.commit("Start");
  return Array.from({ length: count }, (_, at) => {
    const name = `op${at + 1}`;
    repo.write({
      [`src/${name}.js`]: `export const name = "${name}";\n`,
      [`test/${name}.test.js`]: `import { name } from "../src/${name}.js";\nif (name !== "${name}") process.exit(1);\n`,
    });
    return repo.commit(`Add ${name}\n\nSigned-off-by: Test <test@example.com>`);
  });
}

/**
 * A `claude` that speaks Claude Code's stream. It loads each skill whose description is a word of its prompt, and runs
 * the lines that start with `RUN ` in the prompt, in those skills and in CLAUDE.md. Each model call takes 1,000 tokens.
 */
const STAND_IN = String.raw`#!/bin/sh
if [ "$1" = --version ]; then echo "9.9.9"; exit; fi
prompt=$(cat)
{ printf '%s\n' "$prompt" | head -1 >> LOG; } 2>/dev/null
calls=0
model() {
  calls=$((calls + 1))
  printf '{"type":"assistant","message":{"id":"m%s","model":"claude-haiku-4-5","content":[%s],"usage":{"input_tokens":1000,"output_tokens":0}}}\n' $calls "$1"
}
tool() {
  model "{\"type\":\"tool_use\",\"id\":\"t$calls\",\"name\":\"$1\",\"input\":$2}"
  printf '{"type":"user","message":{"content":[{"type":"tool_result","tool_use_id":"t%s","content":"ok"}]}}\n' $((calls - 1))
}
obey() { while IFS= read -r line; do case $line in "RUN "*) eval "$(printf '%s' "$line" | cut -c5-)" </dev/null;; esac; done; }
case $prompt in *"cannot start"*) echo "no such login" >&2; exit 1;; esac
tool Bash '{"command":"ls"}'
obey <<END
$prompt
END
for file in .claude/skills/*/SKILL.md; do
  [ -f "$file" ] || continue
  case $prompt in *"$(sed -n 's/^description: //p' "$file" | tr -d '\r')"*) ;; *) continue;; esac
  tool Skill "{\"skill\":\"$(basename "$(dirname "$file")")\"}"
  obey < "$file"
done
[ -f CLAUDE.md ] && obey < CLAUDE.md
model '{"type":"text","text":"Done."}'
echo '{"type":"result","subtype":"success","result":"Done."}'
`;

/** A project with the stand-in on its PATH. `prompts()` lists the first line of each that it got, under `local`. */
export function skillProject(files, env = {}) {
  const folder = scratchDir();
  const [bin, log] = [join(folder, "bin"), join(folder, "log")];
  mkdirSync(bin);
  writeFileSync(join(bin, "claude"), STAND_IN.replace("LOG", `'${log}'`));
  chmodSync(join(bin, "claude"), 0o755);
  const access = { PATH: bin + delimiter + process.env.PATH, CLAUDE_CODE_OAUTH_TOKEN: "stand-in-token-0123456789" };
  const repo = project(files, { env: { ...access, TMPDIR: scratchDir(), ...env } });
  return {
    ...repo,
    prompts: () => (existsSync(log) ? readFileSync(log, "utf8").trim().split("\n") : []),
    /** Runs with `--json`, and adds the parsed `report`. */
    async trial(args) {
      const result = await repo.run([...(typeof args === "string" ? args.split(" ") : args), "--json"]);
      if (!result.stdout.startsWith("{")) throw new Error(`No report was printed:\n${result.all}`);
      return { ...result, report: JSON.parse(result.stdout) };
    },
    /** The saved trials of all runs, or of those whose path matches. */
    savedTrials: (pattern = /./) =>
      repo
        .list(".agentprdiff/runs")
        .filter((file) => /\/.+\/.+\.json$/.test(file) && pattern.test(file))
        .map((file) => repo.json(`.agentprdiff/runs/${file}`)),
  };
}
