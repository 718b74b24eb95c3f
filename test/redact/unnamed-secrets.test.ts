import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { withoutSecrets } from "../../src/capture/requests/response-text.js";
import { maskingOf } from "../../src/redact/masks.js";
import { credentialsIn } from "../../src/redact/secrets.js";
import { project } from "../support/project.js";
import { startService } from "../support/service.js";

const RANDOM = "q7Zk2Lw9Xc4Vb8Nm3Rt6Yp1";
const filesIn = (root) =>
  readdirSync(root, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => readFileSync(join(entry.parentPath, entry.name), "utf8"))
    .join("\n");

test.each([
  ["Your temporary password for the portal is %.", "Xk29-fjq"],
  ["The password has been reset to %, so log in.", "hunter22"],
  ["I changed your password to **%**.", "Tr0ub4dor&3"],
  ["Log in as ann with password % today", "s3cret!x"],
  ['{"text":"Your new password is:\\n\\"%\\""}', "blue-Horse7"],
  ["Your PIN is %.", "4821"],
  ["The API key for staging is %", RANDOM],
  ["Use the access token % from now on", RANDOM],
])("a sentence gives no secret away: %s", (sentence, value) => {
  expect(maskingOf([]).text(sentence.replace("%", value))).toBe(sentence.replace("%", "<secret>"));
});

test.each([
  "Your password is incorrect, and the password for ann@example.com was reset.",
  "The password was changed on 2026-01-02, and a password of 12-character length is set.",
  "We sent the password to ann2@example.com. The password is case-sensitive.",
  "A password must have 8 characters. Connect the pin to 3300 ohms.",
  `The next page token ${RANDOM} follows.`,
])("ordinary prose stays: %s", (sentence) => {
  expect(maskingOf([]).text(sentence)).toBe(sentence);
});

test("a response's random value is hidden once a header carries it, unless that header names a thing", async () => {
  const service = await startService(({ path }) => ({
    body: { handle: path.startsWith("/open/") && RANDOM + path.slice(6) },
  }));
  const file = `import { suite } from "agentprdiff";
    const open = async (name) => (await (await fetch("${service.url}/open/" + name)).json()).handle;
    const send = async (headers) => (await fetch("${service.url}/orders", { headers })).json();
    const cases = [{ name: "a", input: "a" }];
    let handle;
    export const own = suite({ name: "own", cases, agent: async () => send({ "x-door": await open("Own") }) });
    export const id = suite({ name: "id", cases, agent: async () => send({ "x-order-id": await open("Id") }) });
    export const hook = suite({ name: "hook", cases, beforeAll: async () => { handle = await open("Hook"); }, agent: () => send({ door: handle }) });`;
  const p = project({ "suites/s.js": file });
  await p.run("record");
  const stored = filesIn(p.path(".agentprdiff"));
  expect(["Own", "Id", "Hook"].filter((name) => stored.includes(RANDOM + name))).toEqual(["Id"]);
  expect((await p.run("check --replay")).code).toBe(0);
});

test("values from credential files are hidden where they stand with no name", async () => {
  const values = [`${RANDOM}a`, "plain-but-named", "n3trc-pw", "pgp4ss-pw", `${RANDOM}b`];
  const files = {
    "secrets/shop": `${values[0]}\n`,
    "conf/db": values[1],
    ".netrc": `machine shop.test\n  login ann\n  password ${values[2]}\n`,
    ".pgpass": `db:5432:shop:ann:${values[3]}\n`,
    "credentials.json": JSON.stringify({ door: values[4], region: "europe-west1" }),
    "suites/s.js": `import { suite } from "agentprdiff";
      export const s = suite({ name: "s", agent: () => atob("${btoa(`${values.join(" ")} europe-west1`)}"), cases: [{ name: "a", input: "a" }] });`,
  };
  const p = project(files, { env: { DB_PASSWORD_FILE: "conf/db" } });
  await p.run("record");
  expect(p.json(".agentprdiff/baselines/s/a.json").output).toBe(`${"<secret> ".repeat(5)}europe-west1`);
});

test.each([
  ["SMTP_AUTH", "mailer:Hq7zP0wLk2", "mailer and Hq7zP0wLk2", "mailer and <secret>"],
  ["API_KEYS", `${RANDOM}a,${RANDOM}b`, `${RANDOM}b ${RANDOM}a`, "<secret> <secret>"],
  ["MODEL_KEY", "openai:gpt-4o-mini-2024-07-18", "gpt-4o-mini-2024-07-18", "gpt-4o-mini-2024-07-18"],
  ["MAX_TOKENS", "4096,16384", "4096,16384", "4096,16384"],
])("the pieces of %s=%s are hidden if they are credentials", (name, value, text, masked) => {
  expect(maskingOf(credentialsIn({ [name]: value })).text(text)).toBe(masked);
});

test.each([
  (secret) => ({
    env: [
      { value: secret, name: "DB_PASSWORD" },
      { value: "eu-west-1", name: "REGION" },
    ],
  }),
  (secret) => ({ Parameter: { Name: "/prod/db/password", Type: "SecureString", Value: secret } }),
  (secret) => ({
    headers: [
      ["Authorization", `Token ${secret}`],
      ["Accept", "text/plain"],
    ],
  }),
  (secret) => ({ content: [{ text: JSON.stringify([{ key: "api_key", value: secret }]) }] }),
  (secret) => ({ Name: "prod/db", SecretString: secret }),
])("a response is stored without the secret that a name beside it marks (%#)", (bodyWith) => {
  for (const lead of ["", "event: message\ndata: "]) {
    const textWith = (secret) => lead + JSON.stringify(bodyWith(secret));
    expect(withoutSecrets(textWith(RANDOM), false, () => "<secret>")).toBe(textWith("<secret>"));
  }
});
