import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { api, unwrap } from "../api/client.ts";
import { useAccounts } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";

/** A plain retry would be refused for as long as the account is blocked. */
export function UnblockButton({ name, retry }: { name: string; retry: () => void }): ReactNode {
  const { data: accounts } = useAccounts();
  const unblocking = useMutation({
    mutationFn: () => unwrap(api.accounts[":name"].unblock.$post({ param: { name } })),
    onSuccess: retry,
  });
  if (accounts?.find((account) => account.name === name)?.state !== "blocked") return null;
  return (
    <Button disabled={!unblocking.isIdle && !unblocking.isError} onClick={() => unblocking.mutate()}>
      Unblock and retry
    </Button>
  );
}
