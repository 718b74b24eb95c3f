import { once } from "node:events";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { pipeline } from "node:stream/promises";
import fc from "fast-check";
import { describe, expect, onTestFinished, test } from "vitest";
import { command } from "../../src/agents/command.js";
import { http } from "../../src/agents/http.js";
import { outputTail } from "../../src/agents/sandbox/sandbox.js";
import { runTrial } from "../capture/trials.js";
import { rounds } from "../support/damage.js";
import { scratchDir } from "../support/project.js";

/** Sends one input to an adapter. A throw comes back as `thrown`. */
async function send(adapter, input, history = []) {
  const seen = { logs: "", thrown: undefined };
  const result = await runTrial(async (_, trial) => {
    const session = await adapter.open({ ...trial, trial: 3, log: (line) => (seen.logs += line) });
    const keep = (error) => void (seen.thrown = error);
    return session.send(input, history).catch(keep).finally(session.close);
  });
  return { ...result, ...seen };
}

describe("command", () => {
  const node = (script, options) => command([process.execPath, "-e", script], options);
  const cat = node("process.stdin.pipe(process.stdout)");

  test.each([
    ['a "quoted" $HOME; 語 ', 'a "quoted" $HOME; 語 '],
    [{ order: 7 }, '{"order":7}'],
    ["one\r\ntwo\n\n", "one\ntwo\n"],
    [undefined, ""],
  ])("given %j on stdin, its stdout is %j", async (input, output) => {
    expect((await send(cat, input)).output).toBe(output);
  });

  test("gets its folder, variables, trial and history, and its stderr is the log", async () => {
    const cwd = scratchDir();
    const script = `const { A, PATH, AGENTPRDIFF_TRIAL: trial, AGENTPRDIFF_HISTORY: history } = process.env;
      console.error("thinking"); console.log(JSON.stringify([process.cwd(), A, PATH, trial, JSON.parse(history)]))`;
    const history = [{ input: "Hi", output: "Hello" }];
    const { output, logs } = await send(node(script, { cwd, env: { A: "b", PATH: undefined } }), "", history);
    expect([JSON.parse(output), logs]).toEqual([[cwd, "b", null, "3", history], "thinking\n"]);
  });

  test("gets a history too long for a variable as a file", async () => {
    const script = "console.log(require(process.env.AGENTPRDIFF_HISTORY_FILE)[0].output.length)";
    expect((await send(node(script), "", [{ input: "", output: "x".repeat(200_000) }])).output).toBe("200000");
  });

  test("crashes on a non-zero exit, with the error that it printed", async () => {
    const { thrown, logs } = await send(node('console.log("half"); throw new RangeError("no such order")'), "");
    expect(thrown.message).toMatch(/exited with code 1: RangeError: no such order$/);
    expect(thrown.name).not.toBe("HarnessError");
    expect(logs).toContain("half");
  });

  test("never cuts a long error inside a key, whose first half the scrubber would not know", async () => {
    const env = { MY_TOKEN: `first-half-${"0123456789".repeat(4)}` };
    const script = 'console.error("x ".repeat(240) + process.env.MY_TOKEN); process.exit(1)';
    expect((await send(node(script, { env }), "")).thrown.message).toMatch(/x x …$/);
    expect(outputTail({ stderr: "x ".repeat(140) + env.MY_TOKEN })).toMatch(/x x …$/);
  });

  test("stops the run when its program is missing", async () => {
    const { thrown } = await send(command(["agentprdiff-no-such-program"]), "");
    expect(thrown).toMatchObject({ name: "HarnessError", stopsRun: true });
  });

  test("refuses a shell line and an unknown option", () => {
    expect(() => command("python3 agent.py")).toThrow('command(["python3", "agent.py"])');
    expect(() => command(["x"], { dir: "." })).toThrow("'dir' is not an option");
  });
});

describe("http", () => {
  async function service(status = 200, type = "application/json", begin = () => {}) {
    const server = createServer(async (request, response) => {
      const { url, headers } = request;
      const got = [await text(request)];
      response.statusCode = status;
      await begin(response.setHeader("content-type", type));
      response.end(JSON.stringify({ url, headers, got }));
    });
    await once(server.listen(0, "127.0.0.1"), "listening");
    const close = () => new Promise((resolve) => server.close(resolve).closeAllConnections());
    onTestFinished(close);
    return { url: `http://127.0.0.1:${server.address().port}/chat`, close };
  }

  test("posts the input and any history as JSON, and picks the output by a path", async () => {
    const agent = http((await service()).url, { output: "got.0" });
    expect((await send(agent, "Hi")).output).toBe('{"input":"Hi"}');
    expect((await send(agent, "Hi", [{ input: 1, output: 2 }])).output).toContain('"history":[{"input":1,"output":2}]');
    // Only a server in this process is captured.
    expect([agent.replayable, http("https://example.com/chat").replayable]).toEqual([true, false]);
  });

  test("picks any value by its path, and nothing that the response only inherits", async () => {
    let body = null;
    const { url } = await service(
      200,
      "application/json",
      (response) => new Promise(() => response.end(JSON.stringify(body))),
    );
    const step = fc.constantFrom("a", "é b", "length", "constructor", "__proto__", 0, 2);
    const leaf = fc.constantFrom(null, 0, false, "", "text", [], { a: 1 });
    const wrap = (inner, key) => (typeof key === "number" ? [...Array(key).fill(1), inner] : { [key]: inner });
    const missing = fc.constantFrom("constructor", "__proto__", "toString", "length", "7");
    const property = fc.asyncProperty(
      fc.array(step, { minLength: 1, maxLength: 4 }),
      leaf,
      missing,
      async (path, value, key) => {
        body = path.reduceRight(wrap, value);
        expect(await send(http(url, { output: path.join(".") }), "Hi")).toMatchObject({
          output: value,
          thrown: undefined,
        });
        if (key === "length" && Array.isArray(value)) return;
        const { thrown } = await send(http(url, { output: [...path, key].join(".") }), "Hi");
        expect(thrown.message).toContain("the response has no");
      },
    );
    await fc.assert(property, rounds(30));
  });

  test("takes functions for the body and the output, and leaves a text response as text", async () => {
    const options = { body: (input, { trial }) => `${input} ${trial}`, output: (body) => body.got };
    expect((await send(http((await service()).url, options), "Hi")).output).toEqual(["Hi 3"]);
    expect((await send(http((await service(200, "text/plain")).url), "Hi")).output).toBeTypeOf("string");
  });

  test("keeps its headers' values and its URL's key out of the trace", async () => {
    const headers = { Authorization: "Bearer first-0123456789abcdef", "X-Tenant": "second-0123456789abcdef" };
    const url = `${(await service()).url}?token=third-0123456789abcdef`;
    const { trace } = await send(http(url, { headers: { ...headers, "Content-Type": "application/json" } }), "Hi");
    expect(trace.output).toMatchObject({
      url: "/chat?token=<secret>",
      headers: { authorization: "Bearer <secret>", "x-tenant": "<secret>", "content-type": "application/json" },
    });
  });

  test("never cuts an error's body inside a key that it echoes", async () => {
    const headers = { "X-Key": `first-half-${"0123456789".repeat(40)}` };
    const { thrown } = await send(http((await service(500)).url, { headers }), "Hi");
    expect(thrown.message).toMatch(/"x-key":"…$/);
  });

  test("blames a 500 or a missing field on the agent, and a 401, a 503 or no service on the machinery", async () => {
    const blamed = async (url, options) => (await send(http(url, options), "Hi")).thrown;
    expect((await blamed((await service(500)).url)).name).not.toBe("HarnessError");
    expect((await blamed((await service()).url, { output: "reply" })).message).toContain("has no 'reply'");
    expect(await blamed((await service(401)).url)).toMatchObject({ name: "HarnessError", stopsRun: true });
    const down = await service(503);
    expect(await blamed(down.url)).toMatchObject({ name: "HarnessError", stopsRun: false });
    await down.close();
    expect((await blamed(down.url)).message).toContain("cannot reach");
  });

  test("follows no redirect, which would carry its headers along", async () => {
    const [elsewhere, seen] = [await service(), []];
    const moved = await service(307, "text/plain", (response) => response.setHeader("location", elsewhere.url));
    const { thrown } = await send(http(moved.url, { output: (body) => seen.push(body) }), "Hi");
    expect(thrown).toMatchObject({ stopsRun: true, message: expect.stringContaining(`redirects to ${elsewhere.url}`) });
    expect(seen).toEqual([]);
  });

  test("reads the text of server-sent events, and hands an output function the frames", async () => {
    const frames = 'data: {"type":"text-delta","id":"7","delta":"sunny "}\n\ndata: {"text":"today"}\n\n';
    const { url } = await service(200, "text/event-stream", (response) => new Promise(() => response.end(frames)));
    expect((await send(http(url), "Hi")).output).toBe("sunny today");
    expect((await send(http(url, { output: (body) => body }), "Hi")).output).toBe(frames);
  });

  test("stops reading a response at its limit", async () => {
    const endless = await service(200, "text/plain", (response) => {
      const chunks = Array(1000).fill(Buffer.alloc(1024 * 1024));
      return pipeline(chunks, response).catch(() => {});
    });
    expect((await send(http(endless.url), "Hi")).thrown.message).toContain("over 64 MiB");
  });

  test("refuses what is no URL, and options of the wrong kind", () => {
    expect(() => http("localhost:8000")).toThrow("starts with http://");
    expect(() => http("http://127.0.0.1", { body: {} })).toThrow("body must be a function");
    expect(() => http("http://127.0.0.1", { headers: new Headers({ a: "b" }) })).toThrow("must be a plain object");
  });
});
