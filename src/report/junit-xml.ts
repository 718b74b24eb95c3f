import { truncate } from "../platform/text.js";
import { xmlAttribute, xmlText } from "./escape/xml.js";

type Attributes = Record<string, string | number | null | undefined>;

export interface TestCase {
  name: string;
  file?: string;
  seconds?: number;
  /** A test case with no result passed. */
  result?: "failure" | "error" | "skipped";
  type?: string;
  message: string;
  text: string;
  properties?: Attributes;
}

export type TestSuite = { name: string; tests: readonly TestCase[] };

const MESSAGE_LENGTH = 500;

export function junitXml(suites: readonly TestSuite[], run: { started_at?: string; duration_ms: number }): string {
  const timestamp = run.started_at?.slice(0, 19);
  const children = suites
    .filter(({ tests }) => tests.length > 0)
    .map(({ name, tests }) => {
      const cases = tests.map((test) => testElement(test, name));
      return element("testsuite", { name, ...totals(tests), timestamp }, cases);
    });
  const all = { ...totals(suites.flatMap(({ tests }) => tests)), time: (run.duration_ms / 1000).toFixed(3) };
  return `<?xml version="1.0" encoding="UTF-8"?>\n${element("testsuites", { name: "agentprdiff", ...all }, children)}\n`;
}

/** CI tools read only test cases, so each message about the whole run becomes one, with a name of its own. */
export function runSuite(messages: readonly Pick<TestCase, "name" | "text" | "result">[]): TestSuite {
  const tests = messages.map((one, at) => {
    const earlier = messages.slice(0, at).filter(({ name }) => name === one.name).length;
    return { ...one, name: earlier === 0 ? one.name : `${one.name} ${earlier + 1}`, message: one.text };
  });
  return { name: "agentprdiff", tests };
}

function totals(tests: readonly TestCase[]): Attributes {
  const count = (wanted: TestCase["result"]): number => tests.filter(({ result }) => result === wanted).length;
  const time = tests.reduce((sum, { seconds = 0 }) => sum + seconds, 0).toFixed(3);
  return { tests: tests.length, failures: count("failure"), errors: count("error"), skipped: count("skipped"), time };
}

function testElement(test: TestCase, classname: string): string {
  const { name, file, seconds = 0, result, type, text } = test;
  const message = truncate(test.message, MESSAGE_LENGTH);
  const properties = Object.entries(test.properties ?? {}).flatMap(([key, value]) =>
    value === undefined || value === null ? [] : element("property", { name: key, value }),
  );
  const children = properties.length > 0 ? [element("properties", {}, properties)] : [];
  if (result === "failure" || result === "error") children.push(element(result, { message, type }, text));
  else {
    if (result) children.push(element(result, { message }));
    // Jenkins would archive the file that such a mark names.
    if (text) children.push(element("system-out", {}, text.replaceAll("[[ATTACHMENT|", "[[ATTACHMENT\\|")));
  }
  return element("testcase", { name, classname, file, time: seconds.toFixed(3) }, children);
}

/** `content` is a text, or a list of elements. */
function element(name: string, attributes: Attributes, content: string | string[] = []): string {
  const pairs = Object.entries(attributes).map(([key, value]) =>
    value === undefined || value === null ? "" : ` ${key}="${xmlAttribute(String(value))}"`,
  );
  const opening = `<${name}${pairs.join("")}`;
  if (content.length === 0) return `${opening}/>`;
  return `${opening}>${typeof content === "string" ? xmlText(content) : `\n${content.join("\n")}\n`}</${name}>`;
}
