import { readdirSync, readFileSync, statSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import * as library from "../../src/index.js";
import { CHECKOUT, project } from "../support/project.js";
import { startScriptedModel } from "../support/scripted-model.js";

const PAGES = ["README.md", "CONTRIBUTING.md", "examples/README.md", "templates/skill/agentprdiff/SKILL.md"].concat(
  readdirSync(join(CHECKOUT, "docs")).flatMap((file) => (file.endsWith(".md") ? [`docs/${file}`] : [])),
);
const textOf = (page) => readFileSync(join(CHECKOUT, page), "utf8");
const blocksOf = (page, language) =>
  [...textOf(page).matchAll(new RegExp(`^\`\`\`${language}\\n([\\s\\S]*?)^\`\`\``, "gm"))].map(([, code]) => code);

/** A project that has the package installed, as a link to this checkout. */
function installed(files, options) {
  const p = project(files, options);
  symlinkSync(CHECKOUT, p.path("node_modules/agentprdiff"), "junction");
  return p;
}

/** An example without imports is a fragment: statements, or the fields of a suite or a case. */
function asModule(code) {
  if (/^import /m.test(code)) return code;
  const imports = `import { ${Object.keys(library).join(", ")} } from "agentprdiff";\n`;
  const shape = 'Partial<import("agentprdiff").SuiteDefinition<any> & import("agentprdiff").Case<any>>';
  const object = code.startsWith("{") ? code : /^(\/\/.*\n)*\w+: /.test(code) ? `{\n${code}}` : undefined;
  return imports + (object ? `const fields: ${shape} = ${object};` : code);
}

test("every TypeScript example in the manual type-checks against the package", async () => {
  const examples = PAGES.filter((page) => page !== "CONTRIBUTING.md").flatMap((page) =>
    blocksOf(page, "ts").map((code, at) => [`examples/${page.replace(/\W/g, "_")}_${at}.ts`, asModule(code)]),
  );
  expect(examples.length).toBeGreaterThan(20);
  const compilerOptions = {
    strict: true,
    module: "nodenext",
    target: "es2023",
    noEmit: true,
    skipLibCheck: true,
    types: ["node"],
  };
  const p = installed(
    { ...Object.fromEntries(examples), "tsconfig.json": JSON.stringify({ compilerOptions }) },
    { packages: ["@types/node", "zod", "vitest"] },
  );
  const { stdout } = await p.run([], {
    command: [process.execPath, join(CHECKOUT, "node_modules/typescript/bin/tsc")],
  });
  // The reader's own agent and files are the only names that an example may leave undefined.
  const isReadersOwn = (line) => /TS(2304|2552|18004):/.test(line) || /TS2307: Cannot find module '\.\.?\//.test(line);
  const errors = stdout.split("\n").filter((line) => line.includes("error TS"));
  expect(errors.filter((line) => !isReadersOwn(line))).toEqual([]);
  expect(errors.length).toBeGreaterThan(0);
});

test("every command that the manual shows exists, with its flags", () => {
  const sections = textOf("docs/cli-reference.md").split("\n## ").slice(1);
  const problems = PAGES.flatMap((page) =>
    [...textOf(page).matchAll(/(?:^|`|npx |\$ )agentprdiff ([a-z][^`#|&\n]*)/gm)].flatMap(([, line]) => {
      const section = sections.find((text) => `${line} `.startsWith(`${text.split("\n")[0]} `));
      const isProse = !section && !/ --/.test(line);
      const flags = line.replace(/'[^']*'|"[^"]*"/g, "").match(/(?<= )--[a-z-]+/g) ?? [];
      const unknown = flags.filter(
        (flag) =>
          flag !== "--help" && !new RegExp(`[\` ]${flag.replace("--no-", "--(no-)?")}[\` ]`).test(section ?? ""),
      );
      return isProse || unknown.length === 0 ? [] : [`${page}: agentprdiff ${line}`];
    }),
  );
  expect(problems).toEqual([]);
});

test("every link between pages leads to a file, and to a heading where it names one", () => {
  const anchorsOf = (text) =>
    [...text.matchAll(/^#+ (.+)$/gm)].map(([, title]) =>
      title
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = PAGES.flatMap((page) =>
    [
      ...textOf(page)
        .replace(/^```[\s\S]*?^```/gm, "")
        .matchAll(/(?<!`[^`\s]*)\]\((?!https?:)([^)#]*)(?:#([^)]+))?\)/g),
    ].flatMap(([link, file, anchor]) => {
      try {
        const target = file ? join(page, "..", file) : page;
        if (statSync(join(CHECKOUT, target)).isDirectory()) return [];
        return anchorsOf(textOf(target)).concat(undefined).includes(anchor) ? [] : [`${page}: ${link}`];
      } catch {
        return [`${page}: ${link}`];
      }
    }),
  );
  expect(broken).toEqual([]);
});

test("the manual's Vitest test passes on a recorded agent, and fails with the report on a broken one", async () => {
  const model = await startScriptedModel(() => ({ text: "Your refund is on its way" }));
  const p = installed(
    {
      "agent.test.ts": blocksOf("docs/cli.md", "ts").find((code) => code.includes("vitest")),
      "suites/billing.ts": `import { contains, costLtUsd, suite } from "agentprdiff";
        import OpenAI from "openai";
        const openai = new OpenAI();
        const agent = async (content: string) => {
          const reply = await openai.chat.completions.create({ model: "gpt-4o", messages: [{ role: "user", content }] });
          return process.env.BROKEN ?? reply.choices[0].message.content;
        };
        export const billing = suite({ name: "billing", agent, cases: [{ name: "a", input: "Hi", expect: [contains("refund"), costLtUsd(1)] }] });`,
    },
    { packages: ["vitest", "openai"], env: model.env },
  );
  await p.run("record");
  const vitest = (env) =>
    p.run("run", { env, command: [process.execPath, join(CHECKOUT, "node_modules/vitest/vitest.mjs")] });
  expect(await vitest({})).toMatchObject({ code: 0 });
  expect(await vitest({ BROKEN: "No" })).toMatchObject({ code: 1, all: expect.stringContaining("contains('refund')") });
});

test("the shipped skill passes skills scan with nothing to report", async () => {
  const { code, stdout } = await project().run([
    "skills",
    "scan",
    join(CHECKOUT, "templates/skill"),
    "--fail-on",
    "low",
    "--json",
  ]);
  expect([code, JSON.parse(stdout)]).toMatchObject([0, { skills: [{ name: "agentprdiff" }], findings: [] }]);
});
