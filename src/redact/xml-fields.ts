// Finds the fields of XML by name. Masked XML is not well formed, since `<masked>` is a tag, so no parser would take it.
type EditText = (text: string) => string;

/** A tag's groups are the slash of an end tag, and the name without its prefix. A quoted value may hold `<` and `>`. */
const MARKUP =
  /<!\[CDATA\[.*?(?:\]\]>|$)|<(\/?)(?:[\p{L}\d_.-]+:)?([\p{L}_][\p{L}\d_.-]*)(?:\s+[^\s<>=]+\s*=\s*(?:"[^"]*"|'[^']*'))*(?:\s[^<>]*|\/)?>/gsu;
/** Its groups are all that comes before the value, the name with its prefix, the quote, and the value. */
const ATTRIBUTE = /(\s([^\s<>=]+)\s*=\s*(["']))(.*?)\3/gs;

/** An element's content runs from `from` to `to`, and its start tag from `start` to `from`. */
type Element = { start: number; from: number; to: number };

const mayHave = (text: string, name: string): boolean => /^\s*</.test(text) && (name === "*" || text.includes(name));

/**
 * Edits what has a name in XML, at any depth and with any prefix: an attribute's value, or an element's attributes and
 * content. Each value inside an element is edited before the whole content is, so that a mask learns them all.
 */
export function editXmlField(xml: string, name: string, edit: EditText): string {
  const withValues = editXmlValues(xml, name, edit);
  return editElements(withValues, name, (tag, content) => tag + (content.includes("</") ? edit(content) : content));
}

/** Does the same but keeps every tag, so that code can still parse the XML. */
export function editXmlValues(xml: string, name: string, edit: EditText): string {
  if (!mayHave(xml, name)) return xml;
  const inElements = editElements(xml, name, (tag, content) => editEveryValue(tag + content, edit));
  return name === "*" ? inElements : inElements.replace(MARKUP, (tag) => editAttributes(tag, name, edit));
}

/** Edits the outermost elements of a name, without their end tags. In XML that is cut short, one runs to the end. */
export function editElements(xml: string, name: string, edit: (startTag: string, content: string) => string): string {
  if (!mayHave(xml, name)) return xml;
  let [edited, copied] = ["", 0];
  for (const { start, from, to } of elementsNamed(xml, name)) {
    edited += xml.slice(copied, start) + edit(xml.slice(start, from), xml.slice(from, to));
    copied = to;
  }
  return edited + xml.slice(copied);
}

function elementsNamed(xml: string, name: string): Element[] {
  const elements: Element[] = [];
  let open: { element: Element; name: string; depth: number } | undefined;
  for (const { 0: tag, 1: slash, 2: own, index } of xml.matchAll(MARKUP)) {
    const isEmpty = tag.endsWith("/>");
    if (open) {
      if (own === open.name && !isEmpty) open.depth += slash ? -1 : 1;
      if (open.depth > 0) continue;
      open.element.to = index;
      open = undefined;
    } else if (own !== undefined && !slash && (name === "*" || own === name)) {
      const from = index + tag.length;
      const element = { start: index, from, to: isEmpty ? from : xml.length };
      elements.push(element);
      if (!isEmpty) open = { element, name: own, depth: 1 };
    }
  }
  return elements;
}

function editEveryValue(xml: string, edit: EditText): string {
  const editText: EditText = (text) => {
    const value = text.trim();
    return value === "" ? text : text.replace(value, () => edit(value));
  };
  let [edited, copied] = ["", 0];
  for (const { 0: markup, index } of xml.matchAll(MARKUP)) {
    const [, start, data = "", end] = /^(<!\[CDATA\[)(.*?)(\]\]>|)$/s.exec(markup) ?? [];
    edited += editText(xml.slice(copied, index));
    edited += start ? start + editText(data) + end : editAttributes(markup, "*", edit);
    copied = index + markup.length;
  }
  return edited + editText(xml.slice(copied));
}

function editAttributes(tag: string, name: string, edit: EditText): string {
  return tag.replace(ATTRIBUTE, (whole, start: string, own: string, quote: string, value: string) => {
    const isWanted = !/^xmlns\b/.test(own) && (name === "*" || own.split(":").at(-1) === name);
    return isWanted && value !== "" ? start + edit(value) + quote : whole;
  });
}
