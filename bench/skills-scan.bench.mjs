// `skills scan` against just reading and tokenizing the same files, and how it grows with ten times the skills.
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { BIN, CHECKOUT, node, race, scratch, target } from "./measure.mjs";

// The means of 94 skills from five public packs: 7 KB of SKILL.md, 13 KB of other Markdown, 30 words of description.
const [BODY_LENGTH, REFERENCE_LENGTH, DESCRIPTION_WORDS] = [7_300, 6_600, 30];

let seed = 1;
const below = (limit) => (seed = (seed * 48_271) % 2_147_483_647) % limit;

// The installed packages' manuals are real technical Markdown, with code, links and shell commands.
const packages = join(CHECKOUT, "node_modules");
const corpus = readdirSync(packages, { withFileTypes: true })
  .filter((entry) => entry.isDirectory() && readdirSync(join(packages, entry.name)).includes("README.md"))
  .map((entry) => readFileSync(join(packages, entry.name, "README.md"), "utf8"))
  .join("\n");
const words = corpus.match(/(?<= )[a-z]{2,14}(?= )/g);

function passage(source, length) {
  const start = below(source.length - length);
  return source.slice(start, start + length);
}

function pack(count) {
  const dir = scratch();
  for (let at = 0; at < count; at++) {
    const folder = join(dir, `skill-${at}`);
    const front = `---\nname: skill-${at}\ndescription: ${passage(words, DESCRIPTION_WORDS).join(" ")}\n---\n`;
    mkdirSync(join(folder, "references"), { recursive: true });
    writeFileSync(join(folder, "SKILL.md"), `${front}See [a](references/a.md).\n\n${passage(corpus, BODY_LENGTH)}`);
    for (const name of ["a", "b"])
      writeFileSync(join(folder, `references/${name}.md`), passage(corpus, REFERENCE_LENGTH));
  }
  return dir;
}

const READ_AND_TOKENIZE = `
import { readdirSync, readFileSync } from "node:fs";
import { countTokens } from ${JSON.stringify(import.meta.resolve("gpt-tokenizer/encoding/o200k_base"))};
const plain = { disallowedSpecial: new Set() };
let tokens = 0;
for (const file of readdirSync(".", { recursive: true })) {
  if (file.endsWith(".md")) tokens += countTokens(readFileSync(file, "utf8"), plain);
}
console.log(tokens);`;

function scan(dir, count) {
  const { stdout } = node([BIN, "skills", "scan", "."], dir);
  if (!stdout.includes(`${count} skills, about`))
    throw new Error(`The scan did not report ${count} skills:\n${stdout}`);
}

const [small, large] = [pack(400), pack(4000)];
const times = await race(
  {
    floor: () => node(["--input-type=module", "-e", READ_AND_TOKENIZE], small),
    small: () => scan(small, 400),
    large: () => scan(large, 4000),
  },
  3,
);
const against = (measured, base) => `${measured.toFixed(0)} ms against ${base.toFixed(0)} ms`;
target(
  "400 skills, against reading and tokenizing them",
  times.small / times.floor,
  2,
  "×",
  against(times.small, times.floor),
);
target("4,000 skills, against 400", times.large / times.small, 12, "×", against(times.large, times.small));
