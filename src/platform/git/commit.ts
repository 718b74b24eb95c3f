export interface Commit {
  hash: string;
  parents: string[];
  author: string;
  /** This is the author's date, in ISO 8601. */
  date: string;
  subject: string;
}

export function shortHash(hash: string): string {
  return hash.slice(0, 8);
}
