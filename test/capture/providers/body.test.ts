import fc from "fast-check";
import { expect, test } from "vitest";
import { decodeBody, encodeBody } from "../../../src/capture/providers/wire/body.js";
import { rounds } from "../../support/damage.js";
import { garbled } from "../../support/garbled.js";

const plain = (value) => JSON.parse(JSON.stringify(value));
const value = fc.jsonValue({ maxDepth: 2, stringUnit: "binary" }).map(plain);
const events = fc.array(fc.record({ type: fc.string(), value }).map(plain), { minLength: 1 });

test("any JSON and any events are read back, with a BOM, other line ends, or no content type", () => {
  const saving = fc.tuple(fc.constantFrom("", "\uFEFF"), fc.constantFrom("\n", "\r\n", "\r"), fc.boolean());
  const bodies = fc.oneof(
    value.map((json) => ({ json })),
    events.map((list) => ({ events: list })),
  );
  const property = fc.property(bodies, saving, (body, [bom, lineEnd, isTyped]) => {
    const { bytes, contentType } = encodeBody(body, "data: [DONE]\n\n");
    const sent = Buffer.from(bom + bytes.toString().replaceAll("\n", lineEnd));
    expect(decodeBody(sent, isTyped ? contentType : "")).toEqual(body);
  });
  fc.assert(property, rounds(200));
});

test("a garbled stream yields nothing but objects, and keeps the events before the damage", () => {
  const whole = 'data: {"a":1}\n\n';
  const property = fc.property(garbled('event: b\ndata: {"b":[2]}\n\ndata: [DONE]\n\n'), (rest) => {
    const { events: read } = decodeBody(Buffer.concat([Buffer.from(whole), rest]), "text/event-stream");
    expect(read[0]).toEqual({ a: 1 });
    for (const event of read) expect(Object.getPrototypeOf(event)).toBe(Object.prototype);
  });
  fc.assert(property, rounds(200));
});
