import { type ComponentChildren, createContext } from "preact";
import { useContext } from "preact/hooks";
import type { Page, PageCase, PageGroup } from "../view-types.js";
import type { Address } from "./address.js";
import type { Finder } from "./search.js";

/** What a host, such as `agentprdiff ui`, adds to the report. */
export interface Slots {
  /** A bar above the verdict. */
  header?: ComponentChildren;
  /** Buttons in the heading of a group of the overview. All of the group's members are in view or a click away. */
  group?(group: PageGroup): ComponentChildren;
  /** Buttons beside a case's name. */
  case?(item: PageCase): ComponentChildren;
  /** Further tabs of a case's page, by their titles. The address holds the title in lower case. */
  tabs?: Record<string, (item: PageCase) => ComponentChildren>;
  /** This is drawn in place of the overview, the grid or the case. */
  main?: ComponentChildren;
}

export interface Report {
  page: Page;
  slots: Slots;
  address: Address;
  /** The cases that the filter leaves. */
  matching: PageCase[];
  /** It tells where the words that were searched for stand. */
  finder: Finder;
}

export const ReportContext = createContext<Report | undefined>(undefined);

export function useReport(): Report {
  return useContext(ReportContext) as Report;
}
