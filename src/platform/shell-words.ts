const HERE_DOCUMENT = /<<-?[ \t]*(["']?)(\w+)\1([^\n]*)\n[\s\S]*?(?:\n[ \t]*\2(?=\n|$)|$)/g;
const TOKEN = /#[^\n]*|\d?[<>]+&?[ \t]*[^\s;&|()]*|[;&|()`\n]|(?:"(?:[^"\\]|\\.)*"|'[^']*'|\\.|[^\s;&|()`<>"'\\])+/gs;
const QUOTED = /"((?:[^"\\]|\\.)*)"|'([^']*)'/gs;
const SEPARATOR = /^[;&|()`\n]$/;

/** Splits a command line into simple commands of unquoted words. It expands nothing, and drops redirections. */
export function simpleCommands(line: string): string[][] {
  const commands: string[][] = [[]];
  for (const token of line.replaceAll("\\\n", " ").replace(HERE_DOCUMENT, "$3").match(TOKEN) ?? []) {
    if (SEPARATOR.test(token)) commands.push([]);
    else if (!/^(?:#|\d?[<>])/.test(token)) commands.at(-1)?.push(token.replace(QUOTED, "$1$2"));
  }
  return commands.filter((words) => words.length > 0);
}
