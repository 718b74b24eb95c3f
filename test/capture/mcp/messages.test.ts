import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { identify, parseMessage } from "../../../src/capture/mcp/messages.js";
import { serverRunBy } from "../../../src/capture/mcp/server-name.js";
import { lineReader } from "../../../src/capture/mcp/stdio.js";
import { CHECKOUT } from "../../support/project.js";

const SEEDED = { seed: 14, numRuns: 200 };

test.each([
  ["npx", ["-y", "@acme/shop", "--api-key", "abc"], "npx-acme-shop-api-key"],
  ["/usr/bin/node", [join(CHECKOUT, "servers/shop.js"), "--env=staging"], "node-servers-shop.js-env-staging"],
  ["node", [join(CHECKOUT, "node_modules/shop/cli.js"), join(tmpdir(), "data-x1")], "node-shop-cli.js"],
  ["uvx", ["pg", "postgres://me:hunter2@db.example.com:5432/shop", "--port", "4821"], "uvx-pg-db.example.com-port"],
  ["docker", ["run", "-e", "SHOP_TOKEN=abc", "--token=abc", "shop"], "docker-run-e-shop_token-token-shop"],
  ["shop", ["a1b2c3d4e5f6a7b8c9d0e1f2"], "shop"],
])("a stdio server's name holds no secret and nothing of the machine: %s %j", (file, args, name) => {
  expect(serverRunBy(file, args, undefined)).toBe(`mcp://${name}`);
});

test("any command gives an address", () => {
  const named = (file, args) => URL.canParse(serverRunBy(file, args, undefined));
  fc.assert(fc.property(fc.string({ unit: "grapheme" }), fc.array(fc.string()), named), SEEDED);
});

test("a request is the same whatever its id, progress token and trace, and any JSON is read safely", () => {
  const sent = (id, args) => {
    const params = { name: "a/b", arguments: args, _meta: { progressToken: id, traceparent: `${id}`, tenant: "t" } };
    return identify(parseMessage(JSON.stringify({ jsonrpc: "2.0", id, method: "tools/call", params })));
  };
  const isSame = (id, json) => {
    const args = JSON.parse(json);
    expect(parseMessage(json)).toBeUndefined();
    expect(sent(id, args)).toEqual({ path: "tools/call/a%2Fb", body: { arguments: args, _meta: { tenant: "t" } } });
  };
  fc.assert(fc.property(fc.oneof(fc.nat(), fc.string()), fc.json(), isSame), SEEDED);
});

test("lines come out whole however their bytes are cut", () => {
  const isWhole = (lines, size) => {
    const [bytes, read] = [Buffer.from(lines.join("\n")), []];
    const feed = lineReader((line) => read.push(line));
    for (let at = 0; at < bytes.length; at += size) feed(bytes.subarray(at, at + size));
    feed(null);
    expect(read).toEqual(lines.join("\n").match(/[^\n]*\n|[^\n]+/g) ?? []);
  };
  fc.assert(fc.property(fc.array(fc.string({ unit: "grapheme" })), fc.integer({ min: 1, max: 9 }), isWhole), SEEDED);
});
