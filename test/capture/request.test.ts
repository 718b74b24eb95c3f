import { BedrockRuntimeClient, ConverseCommand } from "@aws-sdk/client-bedrock-runtime";
import { FetchHttpHandler } from "@smithy/fetch-http-handler";
import { expect, test } from "vitest";
import { startScriptedModel } from "../support/scripted-model.js";
import { runTrial } from "./trials.js";

test("a signed request is never sent with another model, and is sent as it is with its own", async () => {
  const model = await startScriptedModel(() => ({ text: "Hi" }));
  const client = new BedrockRuntimeClient({
    endpoint: model.url,
    region: "us-east-1",
    credentials: { accessKeyId: "test-id", secretAccessKey: "test-secret" },
    authSchemePreference: ["sigv4"],
    requestHandler: new FetchHttpHandler(),
  });
  const command = new ConverseCommand({ modelId: "a:0", messages: [{ role: "user", content: [{ text: "Hi" }] }] });
  const agent = () => client.send(command).then(({ stopReason }) => stopReason, String);

  expect((await runTrial(agent, { model: "b:0" })).error).toMatch(/^HarnessError: .*signed.*AWS_BEARER_TOKEN_BEDROCK/);
  expect(model.requests).toEqual([]);
  expect((await runTrial(agent, { model: "a:0" })).output).toBe("end_turn");
  expect(model.requests).toMatchObject([{ path: "/model/a%3A0/converse" }]);
});
