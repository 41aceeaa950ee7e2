import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { Checkbox } from "../ui/form.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { setFollowing, useFollowing } from "./queries.ts";

export function FollowingCard(): ReactNode {
  const { data: following, error, refetch } = useFollowing();
  const switching = useMutation({ mutationFn: setFollowing });
  if (!following) return error && <ErrorNotice error={error} retry={refetch} />;
  return (
    <section aria-label="Following" className="card space-y-2 px-3 py-2">
      <Checkbox
        label="Follow my terminals"
        hint="Imports the usual folders and keeps watching them, so that each session shows up here as it runs."
        checked={switching.isPending ? switching.variables : following.enabled}
        onChange={(enabled) => switching.mutate(enabled)}
      />
      {following.waiting > 1 && <p className="text-xs text-muted">{plural(following.waiting, "file")} to go.</p>}
      {following.failed.map(({ file, reason }) => (
        <Notice key={file} tone="warn" detail={`${file} is not followed.`} remedy={reason} />
      ))}
    </section>
  );
}
