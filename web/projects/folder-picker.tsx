import { keepPreviousData, type UseQueryResult, useQuery } from "@tanstack/react-query";
import { CornerLeftUp, Folder } from "lucide-react";
import { type ReactNode, useEffect, useRef } from "react";
import { api, unwrap } from "../api/client.ts";
import { explain } from "../api/failure.ts";
import { IconButton } from "../ui/button.tsx";
import { isTouchScreen } from "../ui/keys.ts";

interface Listing {
  path: string;
  parent: string | null;
  folders: { name: string; path: string }[];
}

/** The empty path means the server's home folder. */
function useFolder(path: string): UseQueryResult<Listing> {
  return useQuery({
    queryKey: ["folder", path],
    queryFn: () => unwrap(api.folders.$get({ query: path ? { path } : {} })),
    staleTime: 0,
    placeholderData: keepPreviousData,
  });
}

interface FolderPickerProps {
  path: string;
  takesFocus: boolean;
  onChange: (path: string) => void;
}

export function FolderPicker({ path, takesFocus, onChange }: FolderPickerProps): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  const cut = path.lastIndexOf("/") + 1;
  const { data: listing, error } = useFolder(path.slice(0, cut));
  const begun = path.slice(cut).toLowerCase();
  const folders = listing?.folders.filter(({ name }) => name.toLowerCase().includes(begun)) ?? [];

  useEffect(() => {
    if (takesFocus && !isTouchScreen()) input.current?.focus();
  }, [takesFocus]);

  // The end of a long path is the part that says where the user is.
  useEffect(() => {
    const field = input.current;
    if (path && field && field !== document.activeElement) field.scrollLeft = field.scrollWidth;
  }, [path]);

  function enter(folder: string): void {
    onChange(folder.endsWith("/") ? folder : `${folder}/`);
    if (!isTouchScreen()) input.current?.focus();
  }

  return (
    <div className="card overflow-hidden">
      <div className="flex gap-1.5 border-b bg-panel p-1.5">
        <IconButton
          icon={CornerLeftUp}
          label="Parent folder"
          data-repeats
          disabled={!listing?.parent}
          onClick={() => listing?.parent && enter(listing.parent)}
        />
        <input
          ref={input}
          aria-label="Folder path"
          placeholder="Choose, or type a path"
          autoCapitalize="none"
          spellCheck={false}
          className="field font-mono text-xs"
          value={path}
          onChange={(event) => onChange(event.target.value)}
        />
      </div>
      <ul aria-label="Folders" className="h-52 overflow-y-auto p-1">
        {folders.map((folder) => (
          <li key={folder.path}>
            <button
              type="button"
              className="option w-full hover:bg-fill focus-visible:bg-fill"
              onClick={() => enter(folder.path)}
            >
              <Folder className="text-muted" /> <span className="truncate">{folder.name}</span>
            </button>
          </li>
        ))}
        {error && <li className="p-2 text-muted wrap-anywhere">{explain(error).detail}</li>}
        {listing && folders.length === 0 && (
          <li className="p-2 text-muted">{begun ? "No folder matches." : "No folders inside."}</li>
        )}
      </ul>
    </div>
  );
}
