// Controls, and the marks that reorder or hide text. Line feeds and tabs stay.
const UNSEEN = /(?![\n\t])[\p{Cc}\u2028\u2029\u202a-\u202e\u2066-\u2069\u{e0000}-\u{e007f}]/gu;

function visible(text) {
  return text.replace(UNSEEN, (character) =>
    character === "\r" ? "\\r" : `\\u{${character.codePointAt(0).toString(16)}}`,
  );
}

/** Adds nodes, texts and lists of them. Text never passes through the HTML parser; empty values are left out. */
export function append(parent, ...children) {
  for (const child of children.flat(Number.POSITIVE_INFINITY)) {
    if (child) parent.append(typeof child === "string" ? visible(child) : child);
  }
  return parent;
}

/** `h("a.entry", { href, onclick, style: { width } }, children…)`. The attributes may be left out. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length > 0) element.className = classes.join(" ").trim();
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name === "style") Object.assign(element.style, value);
    else if (name.startsWith("on")) element[name] = value;
    else if (value !== undefined) element.setAttribute(name, visible(String(value)));
  }
  return append(element, rest);
}

/** A fold whose content is built when it first opens. */
export function fold(selector, summary, build, isOpen = false) {
  const details = h(`details${selector}`, summary);
  if (isOpen) return Object.assign(append(details, build()), { open: true });
  details.addEventListener("toggle", () => append(details, build()), { once: true });
  return details;
}

/** Our sentences set names between backticks. */
export function prose(text) {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 === 1 ? h("code", part) : part));
}

export function section(title, note, ...content) {
  return h("section", h("div.inline", h("h3", title), h("span.muted.small", note)), content);
}

export function percent(share) {
  return `${100 * share}%`;
}

/** The data that the page was written with. */
export const page = JSON.parse(document.getElementById("data").textContent);
