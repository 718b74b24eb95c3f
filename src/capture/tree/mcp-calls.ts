// A framework offers an MCP server's tools to the model as its own, so one call is seen twice: asked for, and sent.
import { groupBy } from "../../platform/group-by.js";
import { jsonEqual } from "../../platform/json.js";
import { type ListedTool, type ToolStep, toolAround } from "./step.js";

type McpCall = ListedTool & { ran: ToolStep };

const plain = (name: string): string => name.toLowerCase().replace(/[^a-z\d]/g, "_");

/** Frameworks put the server's label before a tool's name, and replace the characters that a provider refuses. */
function namesTool(offered: string, { name, server = "" }: McpCall["call"]): boolean {
  const [whole, own] = [plain(offered), plain(name)];
  if (whole === own) return true;
  if (!whole.endsWith(`_${own}`)) return false;
  const label = offered.slice(0, -own.length);
  // `issue_refund` may be the agent's own tool, so a prefix with one underscore must be a word of the server's address.
  return /(?:__|[./:])$/.test(label) || plain(`_${server}_`).includes(plain(`_${label}`));
}

/** Merges each MCP call into the tool call that stands for it, and returns those for which there is none. */
export function mergeMcpCalls(sent: McpCall[], tools: readonly ListedTool[]): McpCall[] {
  if (sent.length === 0) return sent;
  const byName = [...groupBy(tools, ({ call }) => call.name)];
  const claim = ({ call, ran: step }: McpCall, needsSameArguments: boolean): boolean => {
    const around = toolAround(step.scope)?.step;
    const fitting = byName
      .flatMap(([name, same]) => (namesTool(name, call) ? same : []))
      .filter(({ call: { server }, asked, ran }) => {
        if (server !== undefined) return false;
        return ran?.isInstrumented ? ran === around : (asked?.by.clock ?? Infinity) < step.clock;
      })
      .filter((tool) => !needsSameArguments || jsonEqual(tool.call.arguments, call.arguments));
    const nearest = fitting.findLast((tool) => (tool.call.llm_call ?? 0) <= (call.llm_call ?? -1)) ?? fitting[0];
    const match = fitting.find((tool) => tool.call.llm_call === nearest?.call.llm_call);
    if (!match) return false;
    if (!match.ran) match.call.latency_ms = call.latency_ms;
    match.ran ??= step;
    match.sent = step;
    // The result stays as the model saw it.
    match.call.result ??= call.result;
    match.call.error ??= call.error;
    Object.assign(match.call, { arguments: call.arguments, server: call.server }, call.read && { read: true });
    if (call.server_settings) match.call.server_settings = call.server_settings;
    if (match.call.name !== call.name) match.call.server_tool = call.name;
    return true;
  };
  return sent.filter((tool) => !claim(tool, true)).filter((tool) => !claim(tool, false));
}
