import { expect, onTestFinished, test, vi } from "vitest";
import { SeenSecrets } from "../../src/capture/requests/secrets.js";
import { ToolVariables } from "../../src/engine/tool-variables.js";

function addressesOf(env, used) {
  onTestFinished(() => void vi.unstubAllEnvs());
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
  const exchanges = used.map((name) => ({ url: new URL("mcp://localhost/mcp/tools/list"), carrierUrl: env[name] }));
  const variables = new ToolVariables();
  variables.note({ exchanges, secrets: new SeenSecrets(new Set()) }, (text) => text);
  return variables.toRecording().addresses;
}

test("the variables of two local MCP servers stay apart, whatever their ports and whichever was used", () => {
  const at = (mail, shop) => ({ MAIL: `http://localhost:${mail}/mcp`, SHOP: `http://localhost:${shop}/mcp` });
  const SHOP = "http://localhost:20001/mcp";
  expect(addressesOf(at(4001, 4002), ["MAIL", "SHOP"])).toEqual({ MAIL: "http://localhost/mcp", SHOP });
  expect(addressesOf(at(5009, 5003), ["SHOP"])).toEqual({ SHOP });
});
