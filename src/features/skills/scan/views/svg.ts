import { grouped, plural, truncate } from "../../../../platform/text.js";
import { escapeTerminal } from "../../../../report/escape/terminal.js";
import { xmlText } from "../../../../report/escape/xml.js";
import type { Tax } from "../inspect.js";
import { type ScanReport, WORST_FIRST } from "./report.js";

const ROWS = 20;
const [WIDTH, MARGIN, ROW_HEIGHT, FIRST_ROW, FIRST_COLUMN, COLUMN_WIDTH, BAR_WIDTH] = [900, 28, 24, 132, 290, 198, 126];

const COLUMNS: [key: keyof Tax, title: string][] = [
  ["always", "Always loaded"],
  ["activation", "On activation"],
  ["resources", "In resources"],
];

const STYLE = `text{font:13px system-ui,"Segoe UI",Helvetica,Arial,sans-serif;fill:#1f2328}
.title{font-size:20px;font-weight:600}.head{font-weight:600}.soft{fill:#59636e}.name{font:12px ui-monospace,Menlo,Consolas,monospace}
.card{fill:#fff;stroke:#d1d9e0}.always{fill:#d1552b}.activation{fill:#2f6fd0}.resources{fill:#8b96a3}
@media(prefers-color-scheme:dark){text{fill:#f0f6fc}.soft{fill:#9198a1}.card{fill:#0d1117;stroke:#3d444d}}`;

function text(x: number, y: number, content: string, style: string): string {
  return `<text x="${x}" y="${y}" class="${style}">${xmlText(escapeTerminal(content, { oneLine: true }))}</text>`;
}

/** Each column has its own scale: resources can outweigh a description a thousand times. */
function column(skills: ScanReport["skills"], key: keyof Tax, title: string, x: number): string[] {
  const largest = Math.max(1, ...skills.map(({ tokens }) => tokens[key]));
  const bars = skills.flatMap(({ tokens }, row) => {
    const y = FIRST_ROW + row * ROW_HEIGHT;
    const width = Math.ceil((tokens[key] / largest) * BAR_WIDTH);
    const bar = `<rect x="${x}" y="${y - 12}" width="${width}" height="14" rx="2" class="${key}"/>`;
    return [bar, text(x + width + 6, y, grouped(tokens[key]), "soft")];
  });
  return [text(x, FIRST_ROW - 28, title, "head"), ...bars];
}

function footer({ summary, duplicates, base }: ScanReport): string {
  const findings = WORST_FIRST.filter((severity) => severity !== "note" && summary.findings[severity] > 0).map(
    (severity) => `${summary.findings[severity]} ${severity}`,
  );
  const overlaps = [plural(summary.collisions, "collision"), plural(duplicates.length, "duplicate")];
  return [`${base ? "New findings" : "Findings"}: ${findings.join(", ") || "none"}`, ...overlaps].join(" · ");
}

/** A self-contained chart of the heaviest skills, for a README or a pull request. */
export function renderSvg(report: ScanReport): string {
  const { summary, base } = report;
  const skills = report.skills.slice(0, ROWS);
  const height = FIRST_ROW + skills.length * ROW_HEIGHT + 40;
  const title = `${plural(summary.skills, "skill")}: about ${grouped(summary.tokens.always)} tokens always loaded`;
  const since = base
    ? ` ${base.tokens.always < 0 ? "" : "+"}${grouped(base.tokens.always)} since ${truncate(base.ref, 30)}.`
    : "";
  const heaviest = summary.skills > ROWS ? ` The ${ROWS} heaviest are shown.` : "";
  return `${[
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img">`,
    `<title>${title}</title><style>${STYLE}</style>`,
    `<rect x="0.5" y="0.5" width="${WIDTH - 1}" height="${height - 1}" rx="8" class="card"/>`,
    text(MARGIN, 42, title, "title"),
    text(MARGIN, 66, `Estimates from ${report.tokenizer}; each column has its own scale.${heaviest}${since}`, "soft"),
    ...skills.map(({ name }, row) => text(MARGIN, FIRST_ROW + row * ROW_HEIGHT, truncate(name, 34), "name")),
    ...COLUMNS.flatMap(([key, heading], at) => column(skills, key, heading, FIRST_COLUMN + at * COLUMN_WIDTH)),
    text(MARGIN, height - 22, footer(report), "head"),
    "</svg>",
  ].join("\n")}\n`;
}
