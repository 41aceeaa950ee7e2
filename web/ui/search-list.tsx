import { Command } from "cmdk";
import type { ReactNode } from "react";

interface SearchListProps {
  label: string;
  search: string;
  onSearch: (search: string) => void;
  /** The item with this value is active at first. */
  initial?: string;
  /** The caller passes only the groups and items that match the search. */
  children: ReactNode;
}

export function SearchList({ label, search, onSearch, initial, children }: SearchListProps): ReactNode {
  return (
    <Command
      label={label}
      shouldFilter={false}
      vimBindings={false}
      defaultValue={initial}
      loop
      className="flex min-h-0 flex-col"
    >
      <Command.Input
        placeholder={label}
        value={search}
        onValueChange={onSearch}
        className="h-10 shrink-0 border-b px-3 outline-none"
      />
      <Command.List className="max-h-96 scroll-py-1 overflow-y-auto p-1 **:[[cmdk-group-heading]]:px-2 **:[[cmdk-group-heading]]:pt-2 **:[[cmdk-group-heading]]:pb-1 **:[[cmdk-group-heading]]:text-xs **:[[cmdk-group-heading]]:text-muted">
        <Command.Empty className="p-4 text-center text-muted">Nothing matches.</Command.Empty>
        {children}
      </Command.List>
    </Command>
  );
}

/** The words may occur in any order and any case. */
export function matchWords(search: string, text: string): boolean {
  const lowered = text.toLowerCase();
  return search
    .toLowerCase()
    .split(/\s+/)
    .every((word) => lowered.includes(word));
}
