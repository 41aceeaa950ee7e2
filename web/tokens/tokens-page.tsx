import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import type { NewToken, Token } from "../../src/chat/token.ts";
import { api, unwrap } from "../api/client.ts";
import { useProjects } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { formatMoment } from "../ui/format.ts";
import { describeIdentity } from "../ui/identity.ts";
import { ErrorNotice, Wording } from "../ui/notice.tsx";
import { Page, Section } from "../ui/page.tsx";
import { TokenForm } from "./token-form.tsx";

export default function TokensPage(): ReactNode {
  const queryFn = (): Promise<{ items: Token[] }> => unwrap(api.tokens.$get({ query: {} }));
  const { data, error, refetch } = useQuery({ queryKey: ["tokens"], queryFn, staleTime: 0 });
  const making = useMutation({
    mutationFn: (json: NewToken) => unwrap(api.tokens.$post({ json })),
    onSuccess: () => refetch(),
    // The form shows the error, so no toast is needed.
    onError: undefined,
    gcTime: 0,
  });
  const made = data?.items.some(({ id }) => id === making.data?.id) ? making.data : undefined;
  return (
    <Page title="MCP and tokens">
      <Section title="MCP server">
        <p className="text-muted">
          Other agents and programs can read and drive your chats. Give an MCP client this address and a token, or have
          it run <Wording text="`throughline mcp`" />.
        </p>
        <Copyable name="address" text={`${location.origin}/mcp`} />
      </Section>
      <Section title="Tokens">
        {error && <ErrorNotice error={error} retry={refetch} />}
        {data?.items.length === 0 && <p className="text-muted">There is none yet.</p>}
        <ul className="card divide-y empty:hidden">
          {data?.items.map((token) => (
            <TokenRow key={token.id} token={token} onRevoked={refetch} />
          ))}
        </ul>
        <div role="status" className="space-y-1 empty:hidden">
          {made && <p className="wrap-anywhere">Copy the token “{made.name}” now. It is not shown again.</p>}
          {made && <Copyable name="token" text={made.secret} />}
        </div>
      </Section>
      <Section title="New token">
        <TokenForm make={making.mutateAsync} />
      </Section>
    </Page>
  );
}

function TokenRow({ token, onRevoked }: { token: Token; onRevoked: () => unknown }): ReactNode {
  const { id, name, readOnly, projectIds, usedAt } = token;
  const [isAsking, setAsking] = useState(false);
  const projects = useProjects().data;
  const nameOf = (id: string): string => projects?.find((project) => project.id === id)?.name ?? "a deleted project";
  const revoke = (): Promise<unknown> => unwrap(api.tokens[":id"].$delete({ param: { id } })).then(() => onRevoked());
  return (
    <li className="flex items-center gap-3 px-3 py-2">
      <p className="min-w-0 flex-1 font-medium wrap-anywhere">
        {name}{" "}
        <span className="block text-xs font-normal text-muted">
          {readOnly ? "Reads" : "Reads and writes"} {projectIds?.map(nameOf).join(", ") ?? "all projects"} ·{" "}
          {usedAt ? `used ${formatMoment(usedAt)}` : "never used"}
        </span>
        <span className="block text-xs font-normal text-muted">{describeIdentity("Made", token)}</span>
      </p>
      <Button aria-label={`Revoke ${name}`} onClick={() => setAsking(true)}>
        Revoke
      </Button>
      {isAsking && (
        <ConfirmDialog title="Revoke this token?" action="Revoke" run={revoke} onClose={() => setAsking(false)}>
          <p>Whatever uses “{name}” loses its access at once. The turns that it started go on.</p>
          <p className="text-muted">{describeIdentity("Made", token)}</p>
        </ConfirmDialog>
      )}
    </li>
  );
}
