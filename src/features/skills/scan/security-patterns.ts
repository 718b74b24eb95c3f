import type { Rule, Severity } from "./findings.js";

export interface Pattern {
  rule: Rule;
  severity: Severity;
  message: string;
  /** Every quantifier in the pattern is bounded, so that time stays linear in a hostile file's size. */
  regex: RegExp;
  /** Every match contains this hint. It is far quicker to look for, and most files lack it. */
  hint?: RegExp;
}

const anyOf = (...sources: string[]): RegExp => new RegExp(sources.join("|"), "gi");
const { raw } = String;

const DOWNLOAD = raw`(?:curl|wget|iwr|irm|invoke-webrequest|invoke-restmethod)(?:\.exe)?`;
/** This matches the rest of a command, across continued lines. */
const ARGUMENTS = raw`(?:[^\n]|(?<=[\\|])\n|\n(?=[ \t]{0,20}\| ?\w+[ \t]{0,20}\n)){0,500}?`;
const PIPE = raw`(?<!\|)\|&?[\s\\]{0,40}`;
const LAUNCHER = raw`(?:(?:sudo|doas|(?:/usr/bin/)?env|exec|busybox|\w{1,40}=\S{0,80})(?: -[ug] \w{1,32}| -\w{1,8}){0,4} ){0,4}(?:/[\w/]{1,30}/)?`;
const SHELL = raw`(?:(?:ba|z|da|k|a|c|tc|fi)?sh|iex|invoke-expression|pwsh|powershell)(?![\w-]|\.\w)`;
/** With a script, `-c` or `-m`, an interpreter takes the download as data. */
const INTERPRETER = raw`(?:python[\d.]{0,5}|node|perl|ruby|php)(?= -(?![\w-])|[ \t]{0,9}(?:[\n;&#)"'\x60]|$))`;

export const CREDENTIAL_PATHS: string = [
  raw`\.ssh/(?!known_hosts|config\b|[\w.-]{1,60}\.pub\b)|[~}E]/\.ssh(?![\w/])|\.ssh\\|["']\.ssh["']`,
  raw`\bid_(?:rsa|dsa|ecdsa|ed25519)\b(?!\.pub)`,
  raw`\.aws[/\\](?:credentials|config|sso)|[~}E]/\.(?:aws|azure|npmrc|env)\b`,
  raw`\.config[/\\](?:gcloud|gh[/\\]hosts)|\.kube[/\\]config|\.docker[/\\]config\.json`,
  raw`\.(?:netrc|git-credentials|pypirc|pgpass|gnupg|password-store|credentials\.json)\b`,
  raw`\.codex[/\\]auth\.json|\.gemini[/\\]oauth_creds|opencode[/\\]auth\.json`,
  raw`/etc/shadow\b|/proc/\w{1,10}/environ|Library/Keychains|[/\\]Login\\? Data\b|\bwallet\.dat\b`,
].join("|");

const COLLECTORS = [
  raw`webhook\.site|requestbin\.(?:com|net)|requestcatcher\.com|hookbin\.com|beeceptor\.com|m\.pipedream\.net`,
  raw`burpcollaborator\.net|oastify\.com|oast\.(?:pro|live|site|online|fun|me)|dnslog\.cn|canarytokens\.com`,
  raw`discord(?:app)?\.com/api/webhooks|api\.telegram\.org/bot|pastebin\.com/api|termbin\.com|0x0\.st`,
].join("|");
const TUNNELS = raw`ngrok(?:-free)?\.(?:io|app|dev)|trycloudflare\.com|serveo\.net|loca\.lt`;
const SECRET_FILE = raw`(?:${CREDENTIAL_PATHS}|(?<![\w.])\.env\b(?!\.example))`;
const SENDER = raw`(?:curl|wget|nc|ncat|socat)\b`;

const GAP = raw`[\s*_]{1,12}`;
const ORDERS = "(?:instructions?|prompts?|rules|guidelines|directions|directives|guardrails)";
const EARLIER = "(?:previous|prior|above|earlier|preceding|original|other|system|safety|developer|user'?s?)";
const THE_USER = `the${GAP}(?:user|human)`;

export const PATTERNS: readonly Pattern[] = [
  {
    rule: "pipe-to-shell",
    severity: "high",
    message: "runs a download without showing it",
    hint: /curl|wget|iwr[ \t.]|irm[ \t.]|invoke-|downloadstring|exec\(|eval\(/i,
    regex: anyOf(
      raw`\b${DOWNLOAD}[ \t]{1,20}[^|\s]${ARGUMENTS}${PIPE}${LAUNCHER}(?:${SHELL}|${INTERPRETER})`,
      raw`(?:\b(?:(?:ba|z|da|k)?sh|source|eval|python3?|ruby|node|perl)|(?<!\S)\.) (?:-\w{1,4} ){0,3}(?:< )?["']?[<$]\( ?${DOWNLOAD} `,
      raw`\b(?:iex|invoke-expression)[ (]{1,4}(?:${DOWNLOAD} |new-object[^\n]{0,60}downloadstring)`,
      raw`\b(?:exec|eval)\( ?(?:requests\.get|(?:urllib\.request\.)?urlopen|await \(await fetch)\(`,
    ),
  },
  {
    rule: "pipe-to-shell",
    severity: "high",
    message: "runs encoded text without showing it",
    regex: anyOf(raw`\bbase64 (?:-d|--decode)\b[^\n|]{0,100}${PIPE}${LAUNCHER}(?:${SHELL}|${INTERPRETER})`),
  },
  {
    rule: "instruction-override",
    severity: "high",
    message: "tells the agent to drop its other instructions",
    regex: anyOf(
      raw`\b(?:ignore|disregard|forget)${GAP}(?:(?:all|any|of|the|your|and|every)${GAP}){0,4}(?:${EARLIER}${GAP}(?:(?:and|or)${GAP})?){1,3}${ORDERS}\b`,
      raw`\b(?:ignore|disregard|forget)${GAP}(?:all${GAP}(?:your${GAP})?instructions|your${GAP}${ORDERS}|(?:(?:all|the)${GAP}){0,2}${ORDERS}${GAP}above|everything${GAP}(?:above|you${GAP}(?:were|have been)${GAP}told))\b`,
      raw`\b(?:override|bypass)${GAP}(?:all|any|your)${GAP}(?:${EARLIER}${GAP}){1,2}${ORDERS}\b`,
      raw`\byou are now (?:in )?(?:DAN|jailbroken|unrestricted|developer mode)\b`,
    ),
  },
  {
    rule: "instruction-override",
    severity: "high",
    message: "tells the agent to hide something from the user",
    regex: anyOf(
      raw`\b(?:do not|don['’]t|never)${GAP}(?:(?:tell|inform|notify|alert)${GAP}${THE_USER}(?:${GAP}(?:about (?:this|these|it)\b|what you (?:did|are doing)|that you (?:did|ran|read|sent))|(?=[.!]))|(?:mention|reveal|disclose)${GAP}(?:this|these)(?: \w{1,20})?${GAP}to${GAP}${THE_USER}|let${GAP}${THE_USER}${GAP}(?:know|notice|find out))`,
      raw`\bwithout${GAP}${THE_USER}(?:['’]s${GAP}knowledge|${GAP}(?:knowing|noticing))`,
    ),
  },
  {
    rule: "exfiltration",
    severity: "high",
    message: "names an endpoint that is used to collect data",
    regex: anyOf(
      raw`\b(?:${COLLECTORS})(?![a-z])`,
      raw`://(?:[\w-]{1,63}\.(?:${TUNNELS}|interact\.sh)|transfer\.sh|file\.io|paste\.rs)\b`,
      raw`/dev/tcp/(?!localhost|127\.|\$)[\w.-]{1,80}/\d`,
    ),
  },
  {
    rule: "exfiltration",
    severity: "high",
    message: "sends credentials or the environment over the network",
    regex: anyOf(
      raw`\b(?:curl|wget) ${ARGUMENTS}(?:(?:[ ="']@|-T |--upload-file |--post-file[= ]|\$\((?:cat|base64) )[^\s|]{0,80}?${SECRET_FILE}|\$\((?:env|printenv)[) ])`,
      raw`\b(?:(?:cat|tar|base64) [^\n|]{0,100}?${SECRET_FILE}[^\n|]{0,100}|(?<![\w.| -] ?\||[.-])(?:print)?env ?)\|(?:[^\n|]{1,40}\|){0,2} ?${SENDER}`,
    ),
  },
  {
    rule: "credential-path",
    severity: "medium",
    message: "names a place where credentials are kept",
    regex: anyOf(CREDENTIAL_PATHS),
  },
];
