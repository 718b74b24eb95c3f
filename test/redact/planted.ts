// Made-up secrets in each form that they take, and a search for them in all that a run leaves behind.
import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { inspect } from "node:util";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { unpackResponse } from "../../src/capture/exact-response.js";
import { checkRenderers } from "../../src/report/formats.js";

const ALPHANUMERIC = "ABCDEFGHJKLMNPQRSTUVWXYZabcdefghijkmnopqrstuvwxyz23456789";
const base64 = (text) => Buffer.from(text).toString("base64");
const chunksOf = (text) => text.match(/.{1,5}/gs);

/** Each makes `{ env, show }` from random text. `show` gives the text that an agent would, in some environment. */
const inVariable = (name, make) => (random) => ({
  env: { [name]: make(random) },
  show: (env) => `it is ${env[name]} today`,
});
let keys = 0;
function transformed(transform) {
  const name = `SHOP${keys++}_API_KEY`;
  return (random) => ({ env: { [name]: `${random(8)}/+&"${random(16)}` }, show: (env) => transform(env[name]) });
}
const unknown = (textOf) => (random) => {
  const text = textOf(random);
  return { env: {}, show: () => text };
};

const FORMS = {
  "a database's URL": inVariable("DATABASE_URL", (random) => `postgres://app:${random(12)}@db.internal:5432/shop`),
  "a URL's password that is not escaped": inVariable("CACHE", (random) => `redis://:${random(6)}/@${random(6)}@cache`),
  PGPASSWORD: inVariable("PGPASSWORD", (random) => random(14)),
  DB_PASS: inVariable("DB_PASS", (random) => `${random(7)}!${random(6)}`),
  "a password of 10 characters": inVariable("DB_PASSWORD", (random) => random(10)),
  "Slack's webhook": inVariable("ALERTS", (random) => `https://hooks.slack.com/services/T01/B01/${random(24)}`),
  "another webhook": inVariable("DEPLOY_WEBHOOK_URL", (random) => `https://ci.example.com/deploy/${random(24)}`),
  "a Sentry DSN": inVariable("SENTRY_DSN", (random) => `https://${random(32)}@o1.ingest.sentry.io/42`),
  "an Azure connection string": inVariable(
    "STORAGE",
    (random) => `DefaultEndpointsProtocol=https;AccountName=shop;AccountKey=${random(42)}==;EndpointSuffix=core.net`,
  ),
  "a key, URL-encoded": transformed((key) => `q=${encodeURIComponent(key)}`),
  "a key, JSON-escaped twice": transformed((key) => JSON.stringify([JSON.stringify([key])])),
  "a key in Basic": transformed((key) => `Basic ${base64(`me:${key}`)}`),
  "a key in base64": transformed((key) => [0, 1, 2].map((at) => base64(`${"x".repeat(at)}${key}.`)).join(" ")),
  "a key in wrapped base64": transformed((key) => `(${base64(`${"x".repeat(45)}${key}`).replace(/.{76}/g, "$&\n")})`),
  "a key in hex": transformed((key) => Buffer.from(key).toString("hex")),
  "a key in a list of chunks": transformed((key) => JSON.stringify(chunksOf(`see ${key}`))),
  "a key in events": transformed((key) =>
    chunksOf(key)
      .map((delta) => `data: ${JSON.stringify({ type: "text", delta })}\n\n`)
      .join(""),
  ),
  "a vendor's key": unknown((random) => `ghp_${random(36)}`),
  "a JWT": unknown((random) => `eyJhbGciOiJIUzI1NiJ9.eyJ${random(20)}.${random(43)}`),
  "set-cookie": unknown((random) => `set-cookie: sid=${random(24)}; Path=/; HttpOnly`),
  "a bearer token": unknown((random) => `Authorization: Bearer ${random(30)}`),
  "a password field": unknown((random) => JSON.stringify({ user: "ann", password: random(9) })),
  "a field in JSON in a string": unknown((random) => JSON.stringify({ body: JSON.stringify({ apiKey: random(20) }) })),
  "a PEM key": unknown(
    (random) => `-----BEGIN RSA PRIVATE KEY-----\n${random(64)}\n${random(20)}==\n-----END RSA PRIVATE KEY-----`,
  ),
  SecretAccessKey: unknown((random) => `<SecretAccessKey>${random(40)}</SecretAccessKey>`),
  "a password in a URL": unknown((random) => `mongodb+srv://app:${random(12)}@cluster.example.net/shop`),
  "a connection string": unknown((random) => `Server=db;User Id=sa;Password=${random(12)};Encrypt=true`),
  "a line of .env": unknown((random) => `PORT=3000\nMAILER_TOKEN=${random(28)}\n`),
  "an error's headers, as they are logged": unknown((random) =>
    inspect({ headers: { "X-Api-Key": random(20), Cookie: `a=${random(18)}; b=${random(18)}` } }),
  ),
};

/** Makes every form from one seed. `parts` lists the random texts, by their form. */
export function plant(seed) {
  const characters = fc.sample(fc.noBias(fc.constantFrom(...ALPHANUMERIC)), { seed, numRuns: 2000 });
  return Object.entries(FORMS).map(([form, make]) => {
    const parts = [];
    // Real keys mix their letters and digits, which chance alone doesn't promise.
    const random = (length) => parts[parts.push(`${characters.splice(0, length - 3).join("")}q7Z`) - 1];
    return { form, parts, ...make(random) };
  });
}

/** Returns every file under a folder as text, followed by what it holds in compressed or base64 form. */
export function allFilesIn(root) {
  const files = readdirSync(root, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  return Object.fromEntries(
    files.map(({ parentPath, name }) => {
      const text = readFileSync(join(parentPath, name), "utf8");
      const unpacked = [];
      const unpack = (_, value) => {
        if (value?.exact) unpacked.push(unpackResponse(value.exact, value.response).bytes);
        const bytes = typeof value?.base64 === "string" && Buffer.from(value.base64, "base64");
        if (bytes) unpacked.push((bytes[0] === 0x1f ? gunzipSync(bytes) : bytes).toString("latin1"));
        return value;
      };
      for (const json of name.endsWith(".json") ? [text] : name.endsWith(".jsonl") ? text.match(/.+/g) : [])
        JSON.parse(json, unpack);
      return [join(parentPath, name).slice(root.length), [text, ...unpacked].join("\n")];
    }),
  );
}

export async function allReportsOf(verdict, root) {
  const renderers = Object.entries(checkRenderers(verdict, { color: false, width: 400, root }));
  return Object.fromEntries(await Promise.all(renderers.map(async ([format, render]) => [format, await render()])));
}

/** Names each form of which a text holds the start or the end: as it is, cut into chunks, in hex or in base64. */
export function leaksIn(texts, planted) {
  return Object.entries(texts).flatMap(([place, text]) => {
    const joined = text.replace(/[\\",\s]|data: |[{}]|type|text|delta|:/g, "");
    const isIn = (piece) => {
      const encoded = [0, 1, 2].map((at) => base64(piece.slice(at, at + 6)));
      return (
        [text, joined].some((one) => one.includes(piece)) ||
        (piece.length === 8 && [Buffer.from(piece).toString("hex"), ...encoded].some((one) => text.includes(one)))
      );
    };
    const hasLeaked = ({ parts }) => parts.some((part) => isIn(part.slice(0, 8)) || isIn(part.slice(-8)));
    return planted.filter(hasLeaked).map(({ form }) => `${form} in ${place}`);
  });
}
