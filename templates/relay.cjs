// This runs inside a sandbox, as `node -e`. It starts a program, and stands in on the sandbox's loopback for servers of
// the machine outside. Their traffic crosses as lines of JSON on stdin and stderr, so it needs no network and no mount.
const { spawn } = require("node:child_process");
const { once } = require("node:events");
const { createServer } = require("node:net");
const { signals } = require("node:os").constants;
const { createInterface } = require("node:readline");

/** A daemon may hold the program's stderr open for ever. */
const DRAIN_MS = 250;

const sockets = new Map();
let lastId = 0;

const say = (message, done) => process.stderr.write(`${JSON.stringify({ relay: message })}\n`, done);
const exit = (code, text = "") => say({ text }, () => process.exit(code));

function accept(socket, port) {
  const id = ++lastId;
  sockets.set(id, socket);
  say({ id, port });
  socket.on("data", (data) => say({ id, data: data.toString("base64") }));
  socket.on("end", () => say({ id, end: "half" })).on("error", () => {});
  socket.on("close", () => sockets.delete(id) && say({ id, end: "whole" }));
}

function receive({ id, data, end }) {
  const socket = sockets.get(id);
  if (data) socket?.write(data, "base64");
  else if (end === "half") socket?.end();
  else socket?.destroySoon();
}

async function start({ argv: [file, ...args], ports, input, nodeOptions }) {
  for (const port of ports) {
    const server = createServer({ allowHalfOpen: true, noDelay: true }, (socket) => accept(socket, port));
    await once(server.listen(port, "127.0.0.1"), "listening");
  }
  const stdio = [input === undefined ? "ignore" : "pipe", "inherit", "pipe"];
  const child = spawn(file, args, { env: { ...process.env, NODE_OPTIONS: nodeOptions }, stdio });
  for (const signal of ["SIGTERM", "SIGINT"]) process.on(signal, () => child.kill(signal));
  child.stdin?.on("error", () => {}).end(input, "base64");
  child.stderr.setEncoding("utf8").on("data", (text) => say({ text }));
  child.on("error", ({ code }) => exit(127, `cannot run ${file}: ${code}\n`));
  child.on("exit", (code, signal) => {
    const end = () => exit(code ?? 128 + signals[signal]);
    child.on("close", end);
    setTimeout(() => setImmediate(end), DRAIN_MS);
  });
}

createInterface({ input: process.stdin })
  .on("line", (line) => {
    const message = JSON.parse(line);
    if (message.argv) start(message).catch((error) => exit(126, `cannot reach this machine: ${error.message}\n`));
    else receive(message);
  })
  .on("close", () => process.exit(1));
