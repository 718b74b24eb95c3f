import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { expect, onTestFinished, test, vi } from "vitest";
import { command, instrumentTools, semantic } from "../../src/index.js";
import { ask, clientOf } from "../capture/trials.js";
import { inProcess, outcomesOf } from "../support/in-process.js";
import { startScriptedModel } from "../support/scripted-model.js";
import { startService } from "../support/service.js";

const digestOf = (bytes) => createHash("sha256").update(bytes).digest("hex");

test("a file that holds a secret or a masked value leaves no digest, and replays with another secret", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  const client = clientOf(await startScriptedModel(() => ({ text: "Read." })));
  const files = () =>
    [`pw=${process.env.DB_PASSWORD}`, "to ann@example.com", "harmless"].map((one) => Buffer.from(one));
  const tools = instrumentTools({ download: files });
  const agent = async () => {
    const urls = tools.download().map((bytes) => `data:image/png;base64,${bytes.toString("base64")}`);
    await ask(
      client,
      urls.map((url) => ({ type: "image_url", image_url: { url } })),
    );
    return "Sent to ann@example.com";
  };
  const fields = { agent, mask: [{ field: "output", pattern: /\w+@example\.com/ }] };
  const project = inProcess();
  vi.stubEnv("DB_PASSWORD", "Zx81kqpW3e");
  const stored = JSON.stringify([await project.record(fields), project.baselines()]);
  expect(files().map((bytes) => stored.includes(digestOf(bytes)))).toEqual([false, false, true]);
  vi.stubEnv("DB_PASSWORD", "another-0ne-that-is-l0nger");
  expect(outcomesOf(await project.check(fields, { replay: "replay" }))).toEqual(["pass"]);
});

test("an ignored result that the code copies into a prompt replays, and an edit beside it misses", async () => {
  const client = clientOf(await startScriptedModel(() => ({ text: "Soon." })));
  const fields = (waiting, words = "ahead") => {
    const tools = instrumentTools({ queue: () => ({ waiting }) });
    const agent = () => ask(client, `${tools.queue().waiting} are ${words} at ${new Date().toISOString()}.`);
    return { agent, ignore: ["tool_calls.result.waiting"] };
  };
  const project = inProcess();
  await project.record(fields(7));
  const replayed = async (...given) => outcomesOf(await project.check(fields(...given), { replay: "replay" }));
  expect(await replayed(120)).toEqual(["pass"]);
  expect(await replayed(120, "behind")).toEqual(["regression"]);
});

test("a live run asks a function judge again, unless it has a version", async () => {
  const checked = async (version) => {
    const fields = (most) => {
      const judge = Object.assign(({ texts }) => texts.output.length <= most, { version });
      return { agent: () => "Hello there", expect: [semantic("Is short", { judge })] };
    };
    const project = inProcess();
    await project.record(fields(20));
    return outcomesOf(await project.check(fields(5)));
  };
  expect([await checked(undefined), await checked("1")]).toEqual([["regression"], ["pass"]]);
});

test.each([
  [process.execPath, "-p", (id) => `${id ?? "crypto.randomUUID()"}`],
  ["python3", "-c", (id) => `import uuid; print(${id ?? "uuid.uuid4()"})`],
])("a UUID that %s makes is no difference, and a fixed one is", async (program, flag, script) => {
  const printing = (id) => ({ agent: command([program, flag, script(id)]) });
  const project = inProcess();
  await project.record(printing());
  expect(outcomesOf(await project.check(printing()))).toEqual(["pass"]);
  expect(outcomesOf(await project.check(printing('"e0f4f070-c180-45e2-92fe-6fbfeff93351"')))).toEqual(["changed"]);
});

test("a secret goes from a Buffer that was printed or made JSON, and so does that of a header like X-Shop-Auth", async () => {
  onTestFinished(() => void vi.unstubAllEnvs());
  vi.stubEnv("DB_PASSWORD", "Zx81kqpW3e");
  const { url } = await startService();
  const [bytes, key] = [Buffer.from("Zx81kqpW3e"), "hard9coded7Value1234"];
  const agent = async () => {
    await fetch(url, { headers: { "X-Shop-Auth": key } });
    return [JSON.stringify(bytes), inspect(bytes), bytes.toJSON(), key];
  };
  const project = inProcess();
  await project.record({ agent });
  expect(JSON.parse(Object.values(project.baselines())[0]).output).toEqual([
    '{"type":"Buffer","data":[<secret>]}',
    "<Buffer <secret>>",
    { type: "Buffer", data: "<secret>" },
    "<secret>",
  ]);
});
