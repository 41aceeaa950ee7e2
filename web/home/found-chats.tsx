import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { formatCount } from "../../src/wording/amounts.ts";
import { summariseFound } from "../../src/wording/import.ts";
import { setFollowing, useFollowing, usePreview } from "../import/queries.ts";
import { Button } from "../ui/button.tsx";
import { Spinner } from "../ui/notice.tsx";

/** Offers the chats of other programs. The first one that arrives turns the welcome into the list of chats. */
export function FoundChats(): ReactNode {
  const preview = usePreview("", "welcome").data;
  const following = useFollowing().data;
  const starting = useMutation({ mutationFn: () => setFollowing(true) });
  if (!preview?.programs.length || (following?.enabled && !following.waiting)) return null;
  const counts = preview.programs.map(({ name, chats }) => `${name} ${formatCount(chats)}`);
  return (
    <section aria-label="Your chats" className="card flex flex-wrap items-center gap-3 bg-panel px-3 py-3">
      <div className="min-w-0 flex-1 basis-72">
        <p className="text-base font-semibold">{summariseFound(preview)}</p>
        {counts.length > 1 && <p>{counts.join(" · ")}</p>}
        <p className="text-muted">Bring them in, and see new sessions here as they run. Their files are only read.</p>
      </div>
      {following?.enabled ? (
        <Spinner label="Reading your chats" />
      ) : (
        <Button look="primary" disabled={starting.isPending} onClick={() => starting.mutate()}>
          Import and follow
        </Button>
      )}
    </section>
  );
}
