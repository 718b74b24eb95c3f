import { truncateSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { casesFrom } from "../../src/suites/cases-from.js";
import { scratchDir } from "../support/project.js";

const plain = (row) => ({ name: row.name, input: row.input });

function read(name, content, toCase = plain, options = {}) {
  const path = join(scratchDir(), name);
  writeFileSync(path, content);
  return casesFrom(path, toCase, options);
}

const CASES = [
  { name: "refund", input: 'Refund "1234", café' },
  { name: "late", input: "It is\nlate" },
];
const CSV = 'name,input\nrefund,"Refund ""1234"", café"\nlate,"It is\nlate"\n';
const YAML = '- name: refund\n  input: Refund "1234", café\n- name: late\n  input: |-\n    It is\n    late\n';
const delimited = (delimiter) => CSV.replace(/(name|refund|late),/g, `$1${delimiter}`);

test.each([
  ["a.csv", CSV],
  ["A.CSV", `\ufeff${CSV.replaceAll("\n", "\r\n")}`],
  ["a.csv", CSV.replaceAll("\n", "\r")],
  ["a.csv", delimited(";")],
  ["a.csv", delimited(" , ")],
  ["a.csv", `sep=|\n${delimited("|")}`],
  ["a.tsv", delimited("\t")],
  ["a.csv", `Support cases,\n,\n${CSV}\n,\nname,input\n`],
  ["a.csv", CSV.replace("name,input", " Name ,INPUT,,")],
  ["a.jsonl", `\ufeff${CASES.map((row) => JSON.stringify(row)).join("\r\n\r\n")}`],
  ["a.json", JSON.stringify(CASES)],
  ["a.json", JSON.stringify({ version: 1, cases: CASES })],
  ["a.yaml", YAML.replaceAll("\n", "\r\n")],
  ["a.yml", `# Cases\ncases:\n${YAML}`],
  ["a.yaml", CASES.map((row) => `---\n${JSON.stringify(row)}\n`).join("")],
])("a file as people save it gives the clean file's cases: %# %s", (name, content) => {
  expect(read(name, content)).toEqual(CASES);
});

test.each([
  ["a.csv", 'name,input\na,"x\ny"\n\nb,one, two\n', /a\.csv, line 5: this row has 3 cells/],
  ["a.csv", 'name,input\na,x\nb,"open\nc,y\n', /line 3: a quoted cell/],
  ["a.csv", 'name;input\na;"open\nc;y\n', /line 2: a quoted cell/],
  ["a.csv", "name,input\na,x\nExported on Monday\n", /line 3: this row has 1 cell/],
  ["a.csv", "name,prompt\na,x\n", /line 2: there is no column 'input'.*name, prompt/],
  ["a.csv", "name,input,Input\na,x,y\n", /line 1: two columns/],
  ["a.csv", "name,input\na,x\na,y\n", /line 3: .*'a' is already used on line 2/],
  ["a.csv", "name,input\n,x\n", /line 2: the row gave no case with a name/],
  ["a.csv", "name,input\n", /no rows/],
  ["a.csv", Buffer.from("name,input\na,caf\xe9\n", "latin1"), /not utf-8 text/],
  ["a.csv", Buffer.from(`\ufeff${CSV}`, "utf16le"), /not utf-8 text/],
  ["a.jsonl", '{"name":"a"}\n\n{"name":\n', /line 3: it is not valid JSON/],
  ["a.json", '[\n{"name":"a"},\n{"name":"b" "input":1}\n]', /line 3: it is not valid JSON/],
  [
    "a.json",
    '[\n{"name":"a","input":"some text"},\n{"name":b},\n{"name":"c","input":"more"}]',
    /line 3: it is not valid JSON/,
  ],
  ["a.json", '[\n{"name":"a"},\n{"input":1}\n]', /line 3: the row gave no case/],
  ["a.json", '{"tags":[1,2],\n"cases":[\n{"name":"a,]\\"","n":[1,2]},\n\n{}]}', /line 5: the row gave no case/],
  ["a.jsonl", "1\n".repeat(100_001), /over 100000 rows/],
  ["a.json", '{"name":"a"}', /must hold a list/],
  ["a.json", "[".repeat(1000), /nests over/],
  ["a.yaml", "- name: a\n- name: b\n  name: c\n", /line 3: it is not valid YAML/],
  ["a.yaml", "- name: a\n\n- input: b\n", /line 3: the row gave no case/],
  ["a.csv", 'name,input\na,x\n\n \nb,"open\n', /line 5: a quoted cell/],
  ["a.yaml", "- &a { name: a, input: *a }", /line 1: its aliases expand past the limit/],
  ["a.yaml", "- name: a\n\tinput: b\n", /Line 2 has a tab/],
  ["a.csv", Buffer.from(CSV.replace("é", "e"), "utf16le"), /not utf-8 text/],
  ["a.csv", "name,input,cost\na,x,1\nb,y,2\nTotal,,3\n", /line 4: this looks like a row of totals/],
  ["a.csv", "name;input;cost\na;x;1\nGrand total:;1 case;€ 1,00\nb;y;2\n", /line 3: .*totals/],
  ["a.csv", "name;input;cost\na;x;1,5\nb;y;2\nRazem;;3,5\n", /line 4: .*totals/],
  ["a.csv", 'name,input\na,"Hello, you\nb,y\nc,A TV of 55"\nd,z\n', /line 2: .*not to be closed.* to line 4/],
  ["a.csv", 'name;input;size\na;"open;1\nb;TV;55"\n', /line 2: .*not to be closed.* to line 3/],
  ["a.csv", 'name,input\na,"open\nb,A 55" TV\n', /line 2: a quoted cell/],
  ["a.csv", 'name,input\na,"open\nb,"closed"\n', /line 2: a quoted cell/],
  ["a.yaml", "- name: a\n  input: Refund order #1234\n", /line 2: YAML reads ' #' as .* Put the value in quotes/],
  ["a.yaml", "- name: a\n  input: #1234 is late\n", /line 2: YAML reads ' #'/],
  ["a.yaml", "- name: a\n  input: !help me\n", /line 2: .* as a tag/],
  ["a.yaml", "- name: a\n  input: 1.10\n", /line 2: YAML reads 1.10 as the number 1.1. Write "1.10" for text/],
  ["a.yaml", "- name: a\n  input: +15550100\n", /line 2: YAML reads \+15550100 as/],
  ["a.yaml", "cases:\n- name: a\nedge_cases:\n- name: b\n", /the list 'edge_cases' would be ignored/],
  ["a.json", '{"more":[{"name":"b"}],"cases":[{"name":"a"}]}', /the list 'more' would be ignored/],
  ["a.jsonl", '```json\n{"name":"a"}\n```\n', /Remove the ``` lines/],
  ["a.xlsx", "PK", /reads \.csv/],
])("a fault names the file and the line: %#", (name, content, message) => {
  expect(() => read(name, content)).toThrow(message);
});

test.each([
  ["a.yaml", "- { name: a, input: 007 }", "007"],
  ["a.yaml", "- { name: a, input: [7, 1.5, -2, !!float 1.10, { 1.10: true }] }", [7, 1.5, -2, 1.1, { "1.10": true }]],
  ["a.yaml", "- { name: a, input: 7300118842650000011 }", "7300118842650000011"],
  ["a.json", '[{ "name": "a", "input": [7300118842650000011, 7] }]', ["7300118842650000011", 7]],
  ["a.yaml", "- name: a # the first\n  input: C# in 'a#1' # a note", "C# in 'a#1'"],
  ["a.yaml", '#cases\n- name: a\n  #input: old\n  input: "Order #1" #new', "Order #1"],
  ["a.yaml", "tools: &t [{ name: x }]\ntags: [smoke]\ncases: [{ name: a, input: *t }]", [{ name: "x" }]],
  ["a.csv", "name,input\ntotal,What is the total?", "What is the total?"],
  ["a.csv", "name,input,note\n1,x,a\n2,y,\n3,z,", "z"],
  ["a.csv", 'name,input\na,A TV of 55"', 'A TV of 55"'],
  ["a.csv", 'name,input\na,"Hello,\nplease, refund 55"', "Hello,\nplease, refund 55"],
  ["a.csv", 'name,input\na,"It cost\n$1,200"', "It cost\n$1,200"],
])("the last input of %s with %j is what was typed", (name, content, input) => {
  expect(read(name, content).at(-1).input).toEqual(input);
});

test("an option says how to read 1.10, and a row of totals can be left out", () => {
  const inputAs = (ambiguousNumbers) => read("a.yaml", "- { name: a, input: [1.10, 2] }", plain, { ambiguousNumbers });
  expect([inputAs("text")[0].input, inputAs("number")[0].input]).toEqual([
    ["1.10", 2],
    [1.1, 2],
  ]);
  expect(read("a.csv", `${CSV}Total,2\n`, (row) => (row.name === "Total" ? null : plain(row)))).toEqual(CASES);
});

test("a wrong option is refused by its name", () => {
  expect(() => read("a.csv", CSV, plain, { delimeter: ";" })).toThrow("'delimeter' is not an option");
  expect(() => read("a.csv", CSV, plain, { headerLine: "2" })).toThrow("headerLine must be a whole number");
});

test("other encodings are read when they are named", () => {
  expect(read("a.csv", Buffer.from(`\ufeff${CSV}`, "utf16le"), plain, { encoding: "utf-16le" })).toEqual(CASES);
  const western = Buffer.from("name,input\na,\x93\x805\x94\n", "latin1");
  expect(read("a.csv", western, plain, { encoding: "windows-1252" })[0].input).toBe("“€5”");
});

test("cells stay text, empty cells keep their place, and a row can be the input", () => {
  const [made] = read("a.tsv", "Case Name\tnote\torder\tlast\na\t\t007\n", (row) => ({
    name: row.case_name,
    input: row,
  }));
  expect(made.input).toStrictEqual({ "Case Name": "a", note: "", order: "007", last: "" });
});

test("a row can be the case itself, whatever the letter case of its header", () => {
  for (const text of [CSV, CSV.replace("name,input", "Name,INPUT")]) {
    const cases = read("a.csv", text, (row) => row);
    expect(cases).toStrictEqual(CASES);
    expect(cases[0].turns).toBeUndefined();
  }
});

test("a file of one column may hold other delimiters in its text", () => {
  const cases = read("a.csv", 'input\nHi; there\n"a, b"\nbye\n', (row, index) => ({
    name: `q${index}`,
    input: row.input,
  }));
  expect(cases.map(({ input }) => input)).toEqual(["Hi; there", "a, b", "bye"]);
  expect(read("a.tsv", "name\na, b\nc, d\n", (row) => ({ name: row.name }))).toEqual([
    { name: "a, b" },
    { name: "c, d" },
  ]);
});

test("null leaves a row out, and headerLine passes over what stands above", () => {
  const cases = read("a.csv", `Team,Support\n${CSV}`, (row) => (row.name === "late" ? null : plain(row)), {
    headerLine: 2,
  });
  expect(cases).toEqual([CASES[0]]);
});

test("YAML rows can merge shared defaults, however many", () => {
  const rows = Array.from({ length: 300 }, (_, at) => `  - { <<: *all, name: c${at} }\n`).join("");
  expect(read("a.yaml", `all: &all { input: hi }\ncases:\n${rows}`).at(-1)).toEqual({ name: "c299", input: "hi" });
});

test("a missing file says where it was looked for, and a huge one is refused unread", () => {
  expect(() => casesFrom("absent.csv", plain)).toThrow(/Looked for .*suites.absent\.csv and /);
  const path = join(scratchDir(), "big.csv");
  writeFileSync(path, "");
  truncateSync(path, 33 * 2 ** 20);
  expect(() => casesFrom(path, plain)).toThrow("over 32 MiB");
});

test("any text survives a spreadsheet's quoting, whatever the delimiter", () => {
  const path = join(scratchDir(), "a.csv");
  const cell = fc.string({ unit: fc.constantFrom(...'a,;|\t"\n é#') });
  const property = fc.property(
    fc.array(cell, { minLength: 1 }),
    fc.constantFrom(",", ";", "\t"),
    (inputs, delimiter) => {
      const rows = inputs.map((input, at) => `c${at}${delimiter}"${input.replaceAll('"', '""')}"`);
      writeFileSync(path, [`name${delimiter}input`, ...rows].join("\n"));
      expect(casesFrom(path, plain).map(({ input }) => input)).toEqual(inputs);
    },
  );
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("a decimal under a key that names a quantity is a number, and under a version's it is refused", () => {
  const inputOf = (fields) => read("a.yaml", `- { name: a, input: { ${fields} } }`, plain)[0].input;
  expect(inputOf("amount: 79.90, minScore: 1.0, prices: [2.50]")).toEqual({ amount: 79.9, minScore: 1, prices: [2.5] });
  expect(() => inputOf("min_version: 3.10")).toThrow("YAML reads 3.10 as the number 3.1");
});
