import { chromium } from "playwright-core";

/** Chromium with its own traffic switched off. */
export function launchChromium(executablePath) {
  const args = ["gpu", "quic", "background-networking", "component-update", "sync"].map((name) => `--disable-${name}`);
  return chromium.launch({ executablePath, args: [...args, "--no-first-run"] });
}
