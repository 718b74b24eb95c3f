// An addon loads once, and may then connect at any time, so each trial counts those that are able to.
import { createRequire } from "node:module";
import type { Network } from "../../core/transport.js";
import { processWide } from "../../platform/process-wide.js";
import { addressesOfLibrary } from "./native-libraries.js";

type Gate = Pick<Network, "connect">;

const addons = processWide("addons", () => ({
  files: new Set<string>(),
  asked: new WeakMap<Gate, Set<string>>(),
  currentNetwork: (): Gate | undefined => undefined,
}));

export function hookAddons(currentNetwork: () => Gate | undefined): void {
  addons.currentNetwork = currentNetwork;
  for (const file of Object.keys(createRequire(process.execPath).cache))
    if (file.endsWith(".node")) addons.files.add(file);
  const { dlopen } = process;
  process.dlopen = function (this: unknown, ...args) {
    const refusal = ask(args[1]);
    if (refusal) throw refusal;
    const result = Reflect.apply(dlopen, this, args);
    addons.files.add(args[1]);
    return result;
  };
}

/** Call this before an agent runs. It throws if an addon that has loaded may not stay real. */
export function admitLoadedAddons(): void {
  for (const file of addons.files) {
    const refusal = ask(file);
    if (refusal) throw refusal;
  }
}

function ask(file: string): Error | undefined {
  for (const url of addressesOfLibrary({ file })) {
    const network = addons.currentNetwork();
    if (!network) return undefined;
    const allowed = addons.asked.get(network) ?? new Set<string>();
    addons.asked.set(network, allowed);
    if (allowed.has(url)) continue;
    const refusal = network.connect({ url });
    if (refusal) return refusal;
    allowed.add(url);
  }
  return undefined;
}
