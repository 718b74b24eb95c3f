// Installs the Python SDKs, the newest Node SDKs, llama.cpp and a small model at pinned versions, and runs test/real
// with loopback as the only network. Arguments go to Vitest: npm run test:real -- python -t anthropic
import { rmSync } from "node:fs";
import { join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { installFromNpm, installOnce, requireLinux, run, runVitestOffline } from "./outside-programs.mjs";

const PYTHON_SDKS = [
  "openai==3.76.1",
  "anthropic==2.25.0",
  "langchain==1.7.1",
  "langchain-openai==1.8.11",
  "langchain-anthropic==1.9.3",
  "pydantic-ai-slim[openai,anthropic]==2.84.0",
  "openai-agents==0.30.0",
];
/** Version 6 of `openai` and of `ai` is in package.json. Version 7 of both needs Node 22. */
const NODE_SDKS = {
  openai: "7.79.0",
  ai: "7.1.5",
  "@ai-sdk/openai": "4.0.133",
  zod: "4.6.7",
  [`node-linux-${process.arch}`]: "22.24.0",
};
const LLAMA_CPP = "llama.cpp=9222=cpu*";
const MODEL = ["HuggingFaceTB/SmolLM2-135M-Instruct", "12fd25f77366fa6b3b4b768ec3050bf629380bac"];
const CONVERTER = ["gguf==0.19.0", "huggingface_hub==2.8.0", "safetensors==0.8.0", "ml_dtypes==0.7.0"];

function installFromPypi(folder, packages) {
  run("python3", ["-m", "venv", folder]);
  run(join(folder, "bin/pip"), ["install", "--quiet", ...packages]);
}

function installLlamaCpp(folder) {
  run("micromamba", [
    "create",
    "--yes",
    "--quiet",
    "-p",
    folder,
    "--override-channels",
    "-c",
    "conda-forge",
    LLAMA_CPP,
  ]);
}

function installModel(folder) {
  const work = join(folder, "converter");
  installFromPypi(work, CONVERTER);
  const env = { ...process.env, HF_HOME: join(work, "hub"), HF_HUB_DISABLE_TELEMETRY: "1" };
  run(join(work, "bin/python"), ["scripts/convert-model.py", ...MODEL, join(folder, "model.gguf")], { env });
  rmSync(work, { recursive: true });
}

requireLinux();
const cache = resolve(process.env.AGENTPRDIFF_REAL_CACHE ?? "/var/tmp/agentprdiff-real");
process.chdir(fileURLToPath(new URL("..", import.meta.url)));
installOnce(join(cache, "python"), PYTHON_SDKS, (folder) => installFromPypi(folder, PYTHON_SDKS));
installOnce(join(cache, "node"), NODE_SDKS, (folder) => installFromNpm(folder, NODE_SDKS));
installOnce(join(cache, "llama"), LLAMA_CPP, installLlamaCpp);
installOnce(join(cache, "model"), [MODEL, CONVERTER], installModel);
const nodeBin = join(cache, `node/node_modules/node-linux-${process.arch}/bin`);
const env = { AGENTPRDIFF_REAL_CACHE: cache, PATH: `${nodeBin}:${process.env.PATH}` };
runVitestOffline("vitest.real.config.ts", env, join(nodeBin, "node"));
