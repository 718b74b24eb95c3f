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
  ["a.xlsx", "PK", /reads \.csv/],
])("a fault names the file and the line: %#", (name, content, message) => {
  expect(() => read(name, content)).toThrow(message);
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
