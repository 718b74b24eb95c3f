import fc from "fast-check";
import { expect, test } from "vitest";
import { buildTrace } from "../../src/core/trace.js";
import { maskTrace } from "../../src/redact/masks.js";

function masked(body, path) {
  const trace = buildTrace({
    suite_name: "s",
    case_name: "a",
    http_calls: [{ method: "POST", url: "http://a/", body }],
  });
  return maskTrace(trace, [{ field: `http_calls.body.${path}` }], []).trace.http_calls[0].body;
}

test.each([
  [
    "card",
    "<pay><p:card k='visa'>4111</p:card><cards>2</cards></pay>",
    "<pay><p:card k='<masked>'><masked></p:card><cards>2</cards></pay>",
  ],
  ["card", "<pay><card/><card><no>4111</no></card></pay>", "<pay><card/><card><masked></card></pay>"],
  ["card.no", '<pay no="1"><card no="4111"/></pay>', '<pay no="1"><card no="<masked>"/></pay>'],
  ["card", "<a><card><card>41</card>4111</card><b>2</b></a>", "<a><card><masked></card><b>2</b></a>"],
  ["card", "<a><card><![CDATA[41</card>11]]></card></a>", "<a><card><![CDATA[<masked>]]></card></a>"],
  ["name", `<a b="x>y" name = "Ann\nO'Brien"/>`, '<a b="x>y" name = "<masked>"/>'],
  ["card", "<a><card>4111 and the rest is cut", "<a><card><masked>"],
  ["args.card", '<a><args>{"card":"4111"}</args></a>', '<a><args>{"card":"<masked>"}</args></a>'],
  ["*", '<a xmlns="urn:a" to="bob">4111</a>', '<a xmlns="urn:a" to="<masked>"><masked></a>'],
  ["card", '<pay card="" to="b"/>', '<pay card="" to="b"/>'],
])("a mask on %s reaches into %s", (path, body, expected) => {
  expect(masked(body, path)).toBe(expected);
});

test("a value inside a masked element is removed from the rest of the trace too", () => {
  const http_calls = [{ method: "POST", url: "http://a/", body: "<a><card><no>41112222</no><y>30</y></card></a>" }];
  const trace = buildTrace({ suite_name: "s", case_name: "a", http_calls, output: "Paid with 41112222" });
  expect(maskTrace(trace, [{ field: "http_calls.body.card" }], []).trace.output).toBe("Paid with <masked>");
});

test("masking XML twice changes nothing", () => {
  const part = fc.constantFrom("<card>", "</card>", "<card/>", "<a>", "</a>", '<a card="77">', "99", "\n");
  const isSteady = (parts) => {
    const once = masked(`<r>${parts.join("")}</r>`, "card");
    return masked(once, "card") === once;
  };
  fc.assert(fc.property(fc.array(part), isSteady), { seed: 1 });
});
