import { keepPreviousData, useQuery } from "@tanstack/react-query";
import { type ComponentProps, type KeyboardEvent, type ReactNode, useId, useState } from "react";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";
import { isComposing } from "../ui/keys.ts";
import type { Mention } from "./mention.ts";

interface Suggestion {
  name: string;
  hint?: string;
}

interface Completion {
  list: ReactNode;
  boxAttributes: ComponentProps<"textarea">;
  /** The result is true if the list handled the key. */
  takesKey: (event: KeyboardEvent) => boolean;
}

export function useCompletion(chatId: string, mention: Mention | null, accept: (name: string) => void): Completion {
  const id = useId();
  const word = mention ? mention.sign + mention.query : "";
  const [choice, setChoice] = useState({ word, index: 0, isDismissed: false });
  if (choice.word !== word) setChoice({ word, index: 0, isDismissed: false });
  const found = useSuggestions(chatId, mention);
  const suggestions = choice.isDismissed ? [] : found;
  const active = suggestions[choice.index];

  function takesKey(event: KeyboardEvent): boolean {
    if (!active || event.shiftKey || isComposing(event)) return false;
    const move = (by: number): void =>
      setChoice({ ...choice, index: (choice.index + by + found.length) % found.length });
    if (event.key === "ArrowDown") move(1);
    else if (event.key === "ArrowUp") move(-1);
    else if (event.key === "Escape") setChoice({ ...choice, isDismissed: true });
    // A name that is typed out in full needs no completing, so Enter sends it.
    else if (event.key === "Tab" || (event.key === "Enter" && active.name !== mention?.query)) accept(active.name);
    else return false;
    return true;
  }

  const list = active && (
    <div
      id={id}
      role="listbox"
      aria-label={mention?.sign === "/" ? "Commands" : "Files"}
      className="floating absolute inset-x-0 bottom-full mb-1.5 max-h-[min(16rem,35dvh)] overflow-y-auto p-1"
    >
      {suggestions.map((suggestion, index) => (
        <button
          key={suggestion.name}
          ref={suggestion === active ? reveal : undefined}
          id={`${id}-${index}`}
          type="button"
          role="option"
          tabIndex={-1}
          aria-selected={suggestion === active}
          className="option w-full text-left"
          onMouseDown={(event) => event.preventDefault()}
          onClick={() => accept(suggestion.name)}
        >
          <span className="max-w-full shrink-0 truncate font-mono text-xs">
            {mention?.sign === "/" && "/"}
            {suggestion.name}
          </span>{" "}
          <span className="truncate text-xs text-muted">{suggestion.hint}</span>
        </button>
      ))}
    </div>
  );
  const relations = active && { "aria-controls": id, "aria-activedescendant": `${id}-${choice.index}` };
  return { list, takesKey, boxAttributes: { "aria-autocomplete": "list", ...relations } };
}

function reveal(option: HTMLElement | null): void {
  option?.scrollIntoView({ block: "nearest" });
}

function useSuggestions(id: string, mention: Mention | null): Suggestion[] {
  const { projectId = "", model } = useChat(id).data ?? {};
  const query = mention?.query ?? "";
  const commands = useQuery({
    queryKey: ["commands", id, model],
    queryFn: () => unwrap(api.chats[":id"].commands.$get({ param: { id }, query: {} })),
    enabled: mention?.sign === "/",
    staleTime: 0,
  });
  const paths = useQuery({
    queryKey: ["paths", id, projectId, mention?.sign === "@" && query],
    queryFn: () =>
      unwrap(api.projects[":id"].paths.$get({ param: { id: projectId }, query: { q: query, chatId: id } })),
    enabled: mention?.sign === "@",
    staleTime: 0,
    placeholderData: keepPreviousData,
  });
  if (!mention) return [];
  if (mention.sign === "@") return paths.data?.items.map((name) => ({ name })) ?? [];

  const place = ({ name }: Suggestion): number => name.toLowerCase().indexOf(query.toLowerCase());
  return (commands.data?.items ?? [])
    .filter((command) => place(command) >= 0)
    .sort((a, b) => place(a) - place(b) || a.name.localeCompare(b.name))
    .map(({ name, argumentHint, description }) => ({ name, hint: `${description} ${argumentHint}`.trim() }));
}
