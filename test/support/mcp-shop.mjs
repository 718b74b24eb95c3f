// An MCP server on the real SDK. It speaks stdio, or with `http` prints a port that serves every HTTP transport.
// It appends its start and each message that it gets to the file that SHOP_LOG names.
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
import { createServer } from "node:http";
import { json } from "node:stream/consumers";
import { McpServer } from "@modelcontextprotocol/sdk/server/mcp.js";
import { z } from "zod";

const log = (line) => appendFileSync(process.env.SHOP_LOG, `${line}\n`);
const text = (value) => ({ content: [{ type: "text", text: value }] });

async function serve(transport) {
  const server = new McpServer({ name: process.env.SHOP_NAME ?? "shop", version: "1" });
  const reads = { inputSchema: { id: z.string() }, annotations: { readOnlyHint: true } };
  server.registerTool("get_order", reads, ({ id }) => {
    if (id === "none") throw new Error("no such order");
    if (id.startsWith("error ")) throw new Error(id.slice("error ".length));
    if (id === "card") return text(JSON.stringify({ pin: "x7" }));
    return text(`${id} was delivered`);
  });
  server.registerTool("refund", { inputSchema: { amount: z.number() } }, ({ amount }) => text(`refunded ${amount}`));
  server.registerTool("close_account", {}, async ({ _meta, requestId, sendNotification }) => {
    const progress = { progressToken: _meta.progressToken, progress: 1 };
    await sendNotification({ method: "notifications/progress", params: progress });
    const question = { message: "Sure?", requestedSchema: { type: "object", properties: {} } };
    return text((await server.server.elicitInput(question, { relatedRequestId: requestId })).action);
  });
  if (process.env.SHOP_EXTRA) server.registerTool(process.env.SHOP_EXTRA, {}, () => text("done"));
  server.registerResource("policy", "shop://policy", {}, ({ href }) => ({
    contents: [{ uri: href, text: "30 days" }],
  }));
  await server.connect(transport);
  const { onmessage } = transport;
  transport.onmessage = (message, extra) => {
    log([message.method ?? "answer", message.params?.name].filter(Boolean).join(" "));
    onmessage(message, extra);
  };
  return transport;
}

if (process.argv[2] === "http") {
  const { StreamableHTTPServerTransport } = await import("@modelcontextprotocol/sdk/server/streamableHttp.js");
  const { SSEServerTransport } = await import("@modelcontextprotocol/sdk/server/sse.js");
  const sessions = new Map();
  const http = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, "http://localhost");
    if (request.method !== "POST") log(request.method);
    if (["/sse", "/old/mcp", "/events"].includes(pathname)) {
      const transport = new SSEServerTransport("/messages", response);
      sessions.set(transport.sessionId, transport);
      return serve(transport);
    }
    if (pathname === "/messages")
      return sessions.get(searchParams.get("sessionId")).handlePostMessage(request, response);
    const id = request.headers["mcp-session-id"];
    if (id && !sessions.has(id)) return response.writeHead(404).end();
    const options = {
      sessionIdGenerator: pathname === "/stateless" ? undefined : randomUUID,
      enableJsonResponse: pathname === "/json",
      onsessioninitialized: (made) => sessions.set(made, transport),
    };
    const transport = sessions.get(id) ?? (await serve(new StreamableHTTPServerTransport(options)));
    await transport.handleRequest(request, response, request.method === "POST" ? await json(request) : undefined);
  });
  http.listen(0, "127.0.0.1", () => console.log(http.address().port));
} else {
  log("start");
  const { StdioServerTransport } = await import("@modelcontextprotocol/sdk/server/stdio.js");
  await serve(new StdioServerTransport());
}
