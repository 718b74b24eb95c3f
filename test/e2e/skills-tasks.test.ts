import { delimiter, dirname } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { parse } from "yaml";
import { HAS_PODMAN, privatePodman } from "../support/podman.js";
import { project } from "../support/project.js";
import { addHistory } from "../support/skill-trials.js";

const TASKS = "skills tasks --sandbox local";
const FILE = ".agentprdiff/tasks.yaml";

describe.skipIf(process.platform === "win32")("skills tasks", () => {
  test("keeps only commits that are red on the parent and green on the commit, and guards an edited file", async () => {
    const repo = project();
    const [first] = addHistory(repo, 1);
    const change = (message, files) => {
      repo.write(files);
      return repo.commit(message);
    };
    change("Code alone", { "src/alone.js": "" });
    change("Tests alone", { "test/alone.test.js": "" });
    change("Green before", { "src/alone.js": "// Same.\n", "test/alone.test.js": "// Same.\n" });
    const parent = change("Red after", { "src/red.js": "", "test/red.test.js": "process.exit(1);\n" });
    repo.git("mv", "test/op1.test.js", "test/naïve one.test.js");
    const renamed = change("Rename op1\n\nIt is 'one' now.", {
      "src/op1.js": 'export const name = "one";\n',
      "test/naïve one.test.js": 'import { name } from "../src/op1.js";\nif (name !== "one") process.exit(1);\n',
    });

    const { code, stdout, stderr } = await repo.run(`${TASKS} git:3`);
    expect(code).toBe(0);
    expect(stdout).toContain(`Wrote 2 tasks to ${FILE}, of 4 commits tried.`);
    expect(stderr).toMatch(/red-after: its tests failed on the commit/);
    expect(stderr).toMatch(/green-before: its tests pass before the change/);
    expect(stderr).toContain("the history gave only 2 of 3 tasks");
    expect(parse(repo.read(FILE)).tasks).toMatchObject([
      {
        prompt: expect.stringMatching(/^Rename op1\n\nIt is 'one' now.\n/),
        base: parent,
        golden: renamed,
        checks: ["node --test 'test/naïve one.test.js'"],
        test_files: ["test/naïve one.test.js", "test/op1.test.js"],
      },
      { golden: first },
    ]);

    repo.write({ [FILE]: `${repo.read(FILE)}  - { id: done, prompt: Rest, check: true }\n` });
    expect((await repo.run(`${TASKS} git:1`)).stderr).toContain("was written or edited by hand");
    const validated = await repo.run(`${TASKS} ${FILE}`);
    expect(validated.code).toBe(2);
    expect(validated.stdout).toBe(`done: its tests pass before the change\n2 of 3 tasks in ${FILE} are valid.\n`);
  });

  test("uses --setup and --test-cmd, and shows the output when they give no task", async () => {
    const repo = project();
    addHistory(repo, 1);
    const mine = (setup) => repo.run([...TASKS.split(" "), "git:1", "--setup", setup, "--test-cmd", "sh run {files}"]);
    const failed = await mine("echo 'echo wrong runner; exit 1' > run");
    expect([failed.code, repo.exists(FILE)]).toEqual([2, false]);
    expect(failed.stderr).toMatch(/gave no task[\s\S]*\$ sh run test\/op1.test.js\nwrong runner\nSet --test-cmd/);
    expect((await mine("echo 'node $1' > run")).code).toBe(0);
  });

  test.skipIf(!HAS_PODMAN)("validates in a container of the given image", async () => {
    const podman = privatePodman();
    onTestFinished(podman.remove);
    const repo = project({}, { env: { PATH: dirname(podman.engine) + delimiter + process.env.PATH } });
    addHistory(repo, 1);
    const flags = ["--sandbox", "podman", "--image", podman.base, "--test-cmd", "test -f /workspace/src/op1.js"];
    const { stdout } = await repo.run(["skills", "tasks", "git:1", ...flags]);
    expect([stdout, podman.containers()]).toEqual([expect.stringContaining("Wrote 1 task"), []]);
  });

  test("names the cause outside a repository, and for a count that is none", async () => {
    const repo = project();
    const [outside, zero] = await Promise.all([repo.run(`${TASKS} git:2`), repo.run(`${TASKS} git:0`)]);
    expect([outside.code, outside.stderr]).toEqual([2, expect.stringContaining("is not in a git repository")]);
    expect([zero.code, zero.stderr]).toEqual([2, expect.stringContaining("with N from 1 to 1000")]);
  });
});
