import { options } from "preact";

// Controls, and the marks that reorder or hide text. Line feeds and tabs stay.
const UNSEEN = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

function visible(text: string): string {
  return text.replace(UNSEEN, (character) =>
    character === "\r" ? "\\r" : `\\u{${character.codePointAt(0)?.toString(16)}}`,
  );
}

// Every text that preact draws passes through this hook, so no view can forget to spell those characters out.
options.vnode = (node: { props: unknown }): void => {
  if (typeof node.props === "string") node.props = visible(node.props);
};
