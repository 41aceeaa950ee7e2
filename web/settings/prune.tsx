import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { formatBytes } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";

export function Prune(): ReactNode {
  const { data, isPending, mutate } = useMutation({ mutationFn: () => unwrap(api.prunings.$post({ json: {} })) });
  return (
    <>
      <p className="text-muted">
        Agents’ transcripts are a cache. Pruning them frees space and loses nothing: each is written again when its chat
        goes on.
      </p>
      <div className="flex items-center gap-3">
        <Button disabled={isPending} onClick={() => mutate()}>
          {isPending ? "Pruning…" : "Prune transcripts"}
        </Button>
        <p role="status">{data && (data.bytes > 0 ? `Freed ${formatBytes(data.bytes)}.` : "Nothing to prune.")}</p>
      </div>
    </>
  );
}
