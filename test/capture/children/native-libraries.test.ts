import { execFile, execFileSync } from "node:child_process";
import { mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { promisify } from "node:util";
import fc from "fast-check";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { admitLoadedAddons } from "../../../src/capture/children/addons.js";
import { importsOf } from "../../../src/capture/children/binary-imports.js";
import { addressesOfLibrary } from "../../../src/capture/children/native-libraries.js";
import { programFor } from "../../support/programs.js";
import { scratchDir } from "../../support/project.js";
import { watchingNetwork } from "../proxy/support.js";

const python = programFor("the tests of Python's native libraries", "python3");
const compiler = process.platform === "linux" && programFor("the tests of native libraries", "cc");
const read = (bytes) => importsOf((start, length) => bytes.subarray(start, start + length));

function write(file, content) {
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, content);
  return file;
}

/** Lays out 32-bit numbers and texts at their offsets. */
function binary(fields) {
  const bytes = Buffer.alloc(1024);
  for (const [at, value] of Object.entries(fields))
    if (typeof value === "string") bytes.write(value, Number(at), "latin1");
    else for (const [index, word] of value.entries()) bytes.writeUInt32LE(word, Number(at) + index * 4);
  return bytes;
}

const MACH_O = binary({
  0: [0xfeedfacf, 0, 0, 0, 3, 104],
  32: [0x2, 24, 512, 2, 600, 32, 0xb, 32, 0, 0, 0, 1, 1, 1, 0xc, 48, 24],
  112: "@rpath/libnet.dylib",
  512: [1, 0, 0, 0, 7],
  600: "\0_mine\0_connect$NOCANCEL",
});
const PE = binary({
  0: "MZ",
  60: [64, 0x4550, 0x10000, 0, 0, 0, 240, 0x20b],
  208: [0x1000],
  340: [0x1000, 512, 512],
  512: [0x1040, 0, 0, 0x1080],
  576: [4, 0x80000000, 0x10a0],
  640: "WS2_32.dll",
  674: "getaddrinfo",
});

test("the imports of libraries for macOS and Windows are read, and a damaged library never throws", () => {
  expect(read(MACH_O)).toMatchObject({ functions: ["connect"], libraries: ["@rpath/libnet.dylib"] });
  expect(read(PE)).toMatchObject({ functions: ["connect", "getaddrinfo"], libraries: ["WS2_32.dll"] });
  const damage = fc.array(fc.tuple(fc.nat(700), fc.nat(255)), { maxLength: 20 });
  const formats = fc.constantFrom(MACH_O, PE, binary({ 0: "\x7fELF\x02\x01", 40: [64], 60: [4], 68: [11], 132: [6] }));
  fc.assert(
    fc.property(formats, damage, fc.nat(1024), (bytes, changes, length) => {
      read(Object.assign(Buffer.from(bytes), Object.fromEntries(changes)).subarray(0, length));
    }),
    { seed: 14, numRuns: 300 },
  );
});

test("a library goes by one name on every platform, and one that can't be read counts", () => {
  const named = (path, content = PE) => addressesOfLibrary({ file: write(join(scratchDir(), path), content) });
  expect(named("node_modules/@libsql/win32-x64-msvc/index.node")).toEqual(["exec://libsql"]);
  expect(named("node_modules/@acme/queue-darwin-arm64/a.node", MACH_O)).toEqual(["exec://queue"]);
  expect(named("build/Release/mine.node", "packed")).toEqual(["exec://mine"]);
  expect(named("node_modules/@img/sharp-win32-x64/lib/sharp.node")).toEqual([]);
  vi.stubEnv("DATABASE_URL", "postgresql://me:p@ss@db.test:5432/shop");
  onTestFinished(() => void vi.unstubAllEnvs());
  expect(named("node_modules/.prisma/client/libquery_engine-debian.so.node")).toContain("tcp://db.test:5432");
});

describe.skipIf(!compiler)("a library that no list names", () => {
  /** Builds an addon that is able to connect, one that links to that, and one that only computes. None ever connects. */
  function build() {
    const folder = scratchDir();
    const compile = (name, source, ...flags) => {
      const input = `${source}\nvoid *napi_register_module_v1(void *env, void *exports) { return exports; }`;
      execFileSync(compiler, ["-shared", "-fPIC", "-o", name, ...flags, "-xc", "-"], { input, cwd: folder });
      return join(folder, name);
    };
    return {
      folder,
      client: compile("libclient.so", "int connect(); int dial(int fd) { return connect(fd, 0, 0); }"),
      wrapper: compile(
        "wrapper.so",
        "int dial(); int pay() { return dial(-1); }",
        "-Wl,--no-as-needed,-rpath,$ORIGIN",
        "-L.",
        "-lclient",
      ),
      plain: compile("plain.so", 'const char *disconnect() { return "connect"; }'),
    };
  }

  test("needs consent in this process, in each trial and in children, if it is able to connect", async () => {
    const { folder, client, wrapper, plain } = build();
    expect(read(readFileSync(client)).functions).toContain("connect");
    const { run: asUser, seen } = watchingNetwork({ refuses: true });
    const load = (file) => process.dlopen({ exports: {} }, file);
    asUser(() => [load(plain), admitLoadedAddons()]);
    expect(() => asUser(() => load(wrapper))).toThrow("refused");
    // It loads outside a run, as it does when a test file imports it.
    load(wrapper);
    expect(() => asUser(admitLoadedAddons)).toThrow("refused");

    const inNode = `process.dlopen({ exports: {} }, "./plain.so"); process.dlopen({ exports: {} }, "${wrapper}")`;
    const inPython = [
      "import sqlite3, wrapper",
      "import ctypes; ctypes.CDLL('./plain.so'); ctypes.CDLL('./wrapper.so')",
    ];
    const children = [[process.execPath, "-e", inNode], ...(python ? inPython.map((one) => [python, "-c", one]) : [])];
    for (const [file, ...args] of children)
      await expect(asUser(() => promisify(execFile)(file, args, { cwd: folder }))).rejects.toThrow("refused");
    expect(seen).toEqual(Array(2 + children.length).fill("connect exec://wrapper"));
  });
});

test.skipIf(!python)("uvloop gives way to asyncio's loop, and gRPC counts once it has a channel", async () => {
  const cwd = scratchDir();
  write(join(cwd, "uvloop.py"), "class Loop: pass\ndef new_event_loop(): return Loop()");
  write(join(cwd, "grpc/_channel.py"), "class Channel:\n    def __init__(self, target): print('opened')");
  const script = `import asyncio, uvloop, grpc._channel
print(isinstance(uvloop.new_event_loop(), asyncio.SelectorEventLoop))
try: grpc._channel.Channel("dns:///pay.test:50051")
except OSError as error: print(error)`;
  const { run: asUser, seen } = watchingNetwork({ refuses: true });
  const { stdout } = await asUser(() => promisify(execFile)(python, ["-c", script], { cwd }));
  expect([stdout.trim().split(/\s+/), seen]).toEqual([["True", "refused"], ["connect h2://pay.test:50051"]]);
});
