import { useMutation } from "@tanstack/react-query";
import { KeyRound, Trash2 } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import type { AccountState } from "../../src/chat/account.ts";
import { inSettings } from "../../src/chat/known-servers.ts";
import { api, unwrap } from "../api/client.ts";
import { useAccounts } from "../api/queries.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { formatModel, formatMoment } from "../ui/format.ts";
import { ErrorNotice } from "../ui/notice.tsx";
import { refreshProviders } from "./key-field.tsx";
import { StateRow, type StateRowProps } from "./state-row.tsx";
import { useTest } from "./use-test.tsx";

const AccountForm = lazy(() => import("./account-form.tsx"));

export function Accounts(): ReactNode {
  const { data: accounts, error, refetch } = useAccounts();
  const [isAdding, setAdding] = useState(false);
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  return (
    <>
      <ul className="card divide-y empty:hidden">
        {accounts?.map((account) => (
          <AccountRow key={account.name} account={account} />
        ))}
      </ul>
      <Button onClick={() => setAdding(true)}>Add an account</Button>
      <Suspense>{isAdding && <AccountForm onClose={() => setAdding(false)} />}</Suspense>
    </>
  );
}

function AccountRow({ account }: { account: AccountState }): ReactNode {
  const { name, state, source } = account;
  const [dialog, setDialog] = useState<"key" | "remove" | null>(null);
  const [route, param] = [api.accounts[":name"], { name: encodeURIComponent(name) }];
  const test = useTest(name, () => unwrap(route.test.$post({ param, json: {} })));
  const unblocking = useMutation({
    mutationFn: () => unwrap(route.unblock.$post({ param })),
    onSuccess: refreshProviders,
  });

  function close(): void {
    setDialog(null);
    test.reset();
  }

  const actions = (
    <div className="mt-1 flex items-center justify-end gap-1">
      {state === "blocked" && <Button onClick={() => unblocking.mutate()}>Unblock</Button>}
      {state === "ready" && test.button}
      <IconButton icon={KeyRound} label={`New key for ${name}`} onClick={() => setDialog("key")} />
      {source === inSettings && (
        <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog("remove")} />
      )}
    </div>
  );
  return (
    <StateRow name={name} {...describe(account)} action={actions}>
      {test.outcome}
      <Suspense>{dialog === "key" && <AccountForm account={account} onClose={close} />}</Suspense>
      {dialog === "remove" && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          action="Remove"
          run={() => unwrap(route.$delete({ param })).then(refreshProviders)}
          onClose={close}
        >
          <p>
            Its key is used no more, and its chats go on with another account. If config.json or the environment has an
            account of this name, that applies again.
          </p>
        </ConfirmDialog>
      )}
    </StateRow>
  );
}

function describe({
  state,
  source,
  blockedBy,
  blockedUntil,
  blockedModels,
}: AccountState): Pick<StateRowProps, "state" | "tone" | "about"> {
  if (state === "ready") return { state: "Ready", tone: "good", about: `From ${source}` };
  if (state === "no_key") return { state: "No key", tone: "off", about: `None is saved, and ${source} is not set.` };
  const models = blockedModels ? ` for ${blockedModels.map(formatModel).join(", ")}` : "";
  const end = blockedUntil ? `until ${formatMoment(blockedUntil)}` : "until its key changes";
  return { state: "Blocked", tone: "bad", about: `From ${source}. It is blocked${models} (${blockedBy}) ${end}.` };
}
