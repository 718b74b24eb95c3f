export const TOKENIZER = "o200k_base";

export type TokenCounter = (text: string) => number;

/** A long unbroken run is slow to tokenize, so text is counted in slices. Each cut adds about one token. */
const SLICE = 32_768;

/** `<|endoftext|>` in a skill is text like any other. */
const AS_PLAIN_TEXT = { disallowedSpecial: new Set<string>() };

/** The counts are estimates for any model. Loading the vocabulary takes longer than the rest of start-up. */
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
