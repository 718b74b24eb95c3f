export const TOKENIZER = "o200k_base";

export type TokenCounter = (text: string) => number;

/** An unbroken run costs more than its length to merge, so text is counted in slices. A cut adds about one token. */
const SLICE = 32_768;

/** `<|endoftext|>` in a skill is text like any other. */
const AS_PLAIN_TEXT = { disallowedSpecial: new Set<string>() };

/** An estimate for any model. Loads the vocabulary, which takes longer than the rest of the tool's start. */
export async function loadTokenCounter(): Promise<TokenCounter> {
  const encoding = await import("gpt-tokenizer/encoding/o200k_base");
  return (text) => {
    let tokens = 0;
    for (let at = 0; at < text.length; at += SLICE) {
      tokens += encoding.countTokens(text.slice(at, at + SLICE), AS_PLAIN_TEXT);
    }
    return tokens;
  };
}
