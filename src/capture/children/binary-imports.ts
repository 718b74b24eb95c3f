// Reads what a native library takes from other libraries, from the tables that the system's loader reads.

export interface Imports {
  functions: string[];
  /** These are names or paths, as the library gives them. */
  libraries: string[];
  /** The library asks for these folders to be searched. */
  folders: string[];
}

/** Returns up to `length` bytes of the file, from `start`. */
export type ReadAt = (start: number, length: number) => Buffer;

const ELF_64 = 0x7f454c46_0201;
const MACH_O_64 = 0xcffaedfe;
const MACH_O_FAT = 0xcafebabe;
const PE = 0x4d5a;

/** Returns nothing for a file that is damaged, or is no 64-bit ELF, Mach-O or PE library. */
export function importsOf(read: ReadAt): Imports | undefined {
  try {
    const head = read(0, 64);
    if (head.readUIntBE(0, 6) === ELF_64) return ofElf(head, read);
    if (head.readUInt16BE(0) === PE) return ofPe(head, read);
    if (head.readUInt32BE(0) === MACH_O_64) return ofMachO(read);
    // A fat file holds the same library for several processors.
    if (head.readUInt32BE(0) === MACH_O_FAT) return ofMachO((at, length) => read(head.readUInt32BE(16) + at, length));
  } catch (error) {
    if (!(error instanceof RangeError)) throw error;
  }
  return undefined;
}

const textAt = (bytes: Buffer, start: number): string => bytes.toString("latin1", start, bytes.indexOf(0, start));
const longAt = (bytes: Buffer, start: number): number => Number(bytes.readBigUInt64LE(start));

function rowsOf(bytes: Buffer, size: number): Buffer[] {
  return Array.from({ length: Math.floor(bytes.length / size) }, (_, at) => bytes.subarray(at * size, (at + 1) * size));
}

function ofElf(head: Buffer, read: ReadAt): Imports | undefined {
  const [DYNAMIC, DYNSYM, NEEDED, RPATH, RUNPATH] = [6, 11, 1, 15, 29];
  const sections = rowsOf(read(longAt(head, 40), head.readUInt16LE(60) * 64), 64);
  const contentOf = (section: Buffer): Buffer => read(longAt(section, 24), longAt(section, 32));
  const [symbols, dynamic] = [DYNSYM, DYNAMIC].map((type) => sections.find((one) => one.readUInt32LE(4) === type));
  const strings = symbols && sections[symbols.readUInt32LE(40)];
  if (!symbols || !dynamic || !strings) return undefined;
  const [names, entries] = [contentOf(strings), rowsOf(contentOf(dynamic), 16)];
  const tagged = (...tags: number[]): string[] =>
    entries.filter((entry) => tags.includes(longAt(entry, 0))).map((entry) => textAt(names, longAt(entry, 8)));
  const undefinedSymbols = rowsOf(contentOf(symbols), 24).filter((symbol) => symbol.readUInt16LE(6) === 0);
  return {
    functions: undefinedSymbols.map((symbol) => textAt(names, symbol.readUInt32LE(0))).filter(Boolean),
    libraries: tagged(NEEDED),
    folders: tagged(RPATH, RUNPATH).flatMap((list) => list.split(":")),
  };
}

function ofMachO(read: ReadAt): Imports | undefined {
  const [SYMTAB, DYSYMTAB, LOAD_DYLIB, LOAD_WEAK_DYLIB, RPATH] = [0x2, 0xb, 0xc, 0x80000018, 0x8000001c];
  const commands: Buffer[] = [];
  for (let rest = read(32, read(0, 32).readUInt32LE(20)); rest.length > 0; ) {
    const size = Math.max(8, rest.readUInt32LE(4));
    commands.push(rest.subarray(0, size));
    rest = rest.subarray(size);
  }
  const ofType = (...types: number[]): Buffer[] => commands.filter((one) => types.includes(one.readUInt32LE(0)));
  const pathIn = (command: Buffer): string => textAt(command, command.readUInt32LE(8));
  const [[table], [groups]] = [ofType(SYMTAB), ofType(DYSYMTAB)];
  if (!table || !groups) return undefined;
  const names = read(table.readUInt32LE(16), table.readUInt32LE(20));
  const undefinedSymbols = read(table.readUInt32LE(8) + groups.readUInt32LE(24) * 16, groups.readUInt32LE(28) * 16);
  return {
    functions: rowsOf(undefinedSymbols, 16).map((one) => textAt(names, one.readUInt32LE(0)).replace(/^_|\$.*/g, "")),
    libraries: ofType(LOAD_DYLIB, LOAD_WEAK_DYLIB).map(pathIn),
    folders: ofType(RPATH).map(pathIn),
  };
}

/** Winsock's oldest functions are imported by number. */
const WINSOCK: Record<number, string> = { 4: "connect", 20: "sendto" };

function ofPe(head: Buffer, read: ReadAt): Imports | undefined {
  const start = head.readUInt32LE(60);
  const header = read(start, 264);
  if (header.readUInt16LE(24) !== 0x20b) return undefined;
  const sections = rowsOf(read(start + 24 + header.readUInt16LE(20), header.readUInt16LE(6) * 40), 40);
  const at = (address: number, length: number): Buffer => {
    const section = sections.findLast((one) => one.readUInt32LE(12) <= address);
    return read(section ? address - section.readUInt32LE(12) + section.readUInt32LE(20) : address, length);
  };
  const listAt = (address: number, size: number): Buffer[] => {
    const rows = address === 0 ? [] : rowsOf(at(address, size * 8192), size);
    const end = rows.findIndex((row) => row.every((byte) => byte === 0));
    return rows.slice(0, end);
  };
  const libraries = listAt(header.readUInt32LE(144), 20).map((entry) => {
    const name = textAt(at(entry.readUInt32LE(12), 256), 0);
    const functions = listAt(entry.readUInt32LE(0) || entry.readUInt32LE(16), 8).flatMap((one) => {
      if (one.readInt32LE(4) >= 0) return textAt(at(one.readUInt32LE(0), 256), 2);
      return (/^(?:ws2_32|wsock32)\./i.test(name) && WINSOCK[one.readUInt16LE(0)]) || [];
    });
    return { name, functions };
  });
  return {
    functions: libraries.flatMap(({ functions }) => functions),
    libraries: libraries.map(({ name }) => name),
    folders: [],
  };
}
