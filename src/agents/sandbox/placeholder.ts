/** Returns what an agent gets in place of a key. Agents tell Anthropic's OAuth tokens from its keys by their start. */
export function placeholderFor(key: string): string {
  return `${key.startsWith("sk-ant-oat") ? "sk-ant-oat-" : ""}placeholder-for-the-key`;
}

export function withPlaceholders(text: string, keys: readonly string[]): string {
  return keys.reduce((rest, key) => rest.replaceAll(key, placeholderFor(key)), text);
}
