import { crc32 } from "node:zlib";
import { BedrockRuntimeClient, ConverseStreamCommand } from "@aws-sdk/client-bedrock-runtime";
import fc from "fast-check";
import { expect, test } from "vitest";
import { bedrock } from "../../../src/capture/providers/bedrock.js";
import { readFrames, writeFrame } from "../../../src/capture/providers/wire/aws-event-stream.js";
import { PIXELS, STORED_PIXELS } from "./media.js";

const urlOf = (model) =>
  new URL(`https://bedrock-runtime.us-east-1.amazonaws.com/model/${encodeURIComponent(model)}/converse`);
const text = (piece) => ({ contentBlockDelta: { contentBlockIndex: 0, delta: { text: piece } } });

function frameWith(headers) {
  const frame = Buffer.concat([Buffer.alloc(12), headers, Buffer.alloc(4)]);
  frame.writeUInt32BE(frame.length, 0);
  frame.writeUInt32BE(headers.length, 4);
  frame.writeUInt32BE(crc32(frame.subarray(0, 8)), 8);
  frame.writeUInt32BE(crc32(frame.subarray(0, -4)), frame.length - 4);
  return frame;
}

test("frames come back as they were written", () => {
  const unicode = fc.string({ unit: "binary" });
  const frame = fc.record({ headers: fc.dictionary(fc.stringMatching(/^:[a-z-]{1,20}$/), unicode), payload: unicode });
  const property = fc.property(fc.array(frame), (frames) => {
    expect(readFrames(Buffer.concat(frames.map(writeFrame)))).toEqual(frames);
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("reading stops at a frame whose checksum is wrong", () => {
  const { bytes, contentType } = bedrock.encode({ events: [text("one"), text("two"), text("three")] });
  bytes[bytes.indexOf("two")] ^= 1;
  expect(bedrock.parseReply(bedrock.decode(bytes, contentType)).output_text).toBe("one");
});

test("headers that are no strings are passed over", () => {
  const headers = Buffer.from("\x01a\x00\x01b\x04\0\0\0\x07\x01c\x06\0\x02xy\x01d\x07\0\x02ok", "latin1");
  expect(readFrames(frameWith(headers))).toEqual([{ headers: { d: "ok" }, payload: "" }]);
});

test.each([
  [{ throttlingException: { message: "Too many tokens" } }, "ThrottlingException"],
  [{ error: { code: "InternalError", message: "Too many tokens" } }, "InternalError"],
])("%j in a stream is the error, for us and for the SDK", async (failure, name) => {
  const { bytes, contentType } = bedrock.encode({ events: [text("So"), failure] });
  expect(bedrock.parseReply(bedrock.decode(bytes, contentType))).toMatchObject({
    output_text: "So",
    error: "Too many tokens",
  });

  const handle = async () => ({ response: { statusCode: 200, headers: {}, body: ReadableStream.from([bytes]) } });
  const credentials = { accessKeyId: "fake", secretAccessKey: "fake" };
  const client = new BedrockRuntimeClient({ region: "us-east-1", credentials, requestHandler: { handle } });
  const read = async () => {
    for await (const event of (await client.send(new ConverseStreamCommand({ modelId: "m" }))).stream)
      expect(event).toEqual(text("So"));
  };
  await expect(read()).rejects.toMatchObject({ name, message: expect.stringContaining("Too many tokens") });
});

test("an ARN is a model's name", () => {
  const arn = "arn:aws:bedrock:us-east-1:123456789012:application-inference-profile/abc";
  expect(bedrock.parseRequest(urlOf(arn), {}).model).toBe(arn);
  expect(bedrock.withModel(urlOf("m"), {}, arn).url.href).toBe(urlOf(arn).href);
});

test("media are a hash and a size, guarded text is text, and a failed result is marked", () => {
  const content = [
    { toolResult: { toolUseId: "a", status: "error", content: [{ text: "No such order" }] } },
    { guardContent: { text: { text: "See" } } },
    { image: { format: "png", source: { bytes: PIXELS } } },
    { document: { format: "pdf", name: "Terms", source: { s3Location: { uri: "s3://a/b" } } } },
    { cachePoint: { type: "default" } },
  ];
  expect(bedrock.parseRequest(urlOf("m"), { messages: [{ role: "user", content }] }).input_messages).toEqual([
    { role: "tool", tool_call_id: "a", content: "No such order", is_error: true },
    {
      role: "user",
      content: [
        { type: "text", text: "See" },
        { type: "image", ...STORED_PIXELS },
        { type: "file", name: "Terms", s3Location: { uri: "s3://a/b" } },
      ],
    },
  ]);
});

test("a tool that Bedrock ran is no call of the agent's, and cited text is text", () => {
  const content = [
    { toolUse: { toolUseId: "a", name: "nova_grounding", type: "server_tool_use", input: {} } },
    { citationsContent: { content: [{ text: "Sunny" }], citations: [] } },
  ];
  const reply = bedrock.parseReply({ json: { output: { message: { content } } } });
  expect(reply).toMatchObject({ output_text: "Sunny", tool_calls: [], provider_tools: ["nova_grounding"] });
});

test("a frame with right checksums and any bytes for headers keeps its payload, and the frame after it", () => {
  const small = fc.array(fc.nat(10), { maxLength: 40 }).map((bytes) => Uint8Array.from(bytes));
  const property = fc.property(fc.oneof(fc.uint8Array(), small), (headers) => {
    const frames = readFrames(Buffer.concat([frameWith(headers), writeFrame({ headers: {}, payload: "next" })]));
    expect(frames.map(({ payload }) => payload)).toEqual(["", "next"]);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});
