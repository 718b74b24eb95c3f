import { expect } from "vitest";
import { skillFile } from "../support/coding-trial.js";
import { GATE, recorded, SKILL } from "../support/keyless-project.js";
import { posixTest } from "../support/platforms.js";

posixTest(
  "with no key and no agent, the gate passes other work, and fails on edits until they are recorded",
  async () => {
    const { repo, live, starts } = await recorded();
    repo.write({ "shop.js": "export {};\n" });
    const unrelated = await repo.report(GATE);
    expect([unrelated.code, unrelated.outcomes], unrelated.all).toEqual([
      0,
      { note: "pass", ask: "pass", plain: "pass" },
    ]);
    expect(unrelated.all).toContain("did not run");

    repo.write({ [SKILL]: skillFile("changelog", "Add nothing.") });
    expect((await repo.report(GATE)).outcomes).toEqual({ note: "regression", ask: "pass", plain: "pass" });
    repo.write({ "AGENTS.md": "Write in French.\n" });
    const broken = await repo.run(GATE);
    expect(broken.code).toBe(1);
    for (const text of [SKILL, "Add nothing.", "AGENTS.md"]) expect(broken.all).toContain(text);
    expect(broken.all.split("Write in French.")).toHaveLength(2);

    const again = await repo.run("record --replay-or-live --reason French", live);
    expect(again.code, again.all).toBe(0);
    expect(starts()).toEqual(["/changelog the login fix: Write in French.", "What is this?: Write in French."]);
    repo.commit();
    const accepted = await repo.run(GATE);
    expect([accepted.code, accepted.all]).toEqual([0, expect.stringContaining("Write in French.")]);

    repo.write({ [SKILL]: skillFile("changelog", "Add two lines.") });
    await repo.run("record --replay-or-live", live);
    expect(starts()).toEqual(["/changelog the login fix: Write in French."]);
  },
);
