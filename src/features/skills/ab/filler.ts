import { loadTokenCounter } from "../scan/tokens.js";

// These statements ask for nothing, and have nothing to do with software.
const PLAIN = [
  "Mountain streams generally become slower and wider as they approach the surrounding lowlands.",
  "Deciduous woodland changes colour throughout the autumn, beginning along the northern slopes.",
  "Coastal villages experience milder winters than settlements situated further inland.",
  "Limestone landscapes frequently contain underground passages and seasonal springs.",
  "Migrating birds usually travel along coastlines, valleys and other natural boundaries.",
];
const DENSE = [
  "The path is 3.2 km long (2.0 mi), and ends 415 m up.",
  "In May, 6 of 31 days had rain: 4, 9, 2, 7, 1 and 5 mm.",
  "Elm, ash, yew, fir and oak grow on 12.5% of the hill.",
];

const SENTENCES_A_PARAGRAPH = 6;

/** Writes neutral prose with as many tokens as a text, and, as far as English allows, as many characters. */
export async function fillerFor(text: string): Promise<string> {
  const count = await loadTokenCounter();
  const wanted = count(text);
  let filler = "";
  let tokens = 0;
  for (let at = 0; tokens < wanted - 1; at++) {
    const pool = filler.length * wanted > text.length * tokens ? DENSE : PLAIN;
    const joint = at === 0 ? "" : at % SENTENCES_A_PARAGRAPH === 0 ? "\n\n" : " ";
    for (const word of `${joint}${pool[at % pool.length]}`.split(/(?= )/)) {
      if (tokens >= wanted - 1) break;
      filler += word;
      // A paragraph's end merges into the full stop before it.
      tokens += count(word.replace(/^\n+/, ""));
    }
  }
  return wanted === 0 ? "" : `${filler}\n`;
}
