import { useMutation, useQuery } from "@tanstack/react-query";
import type { ReactNode } from "react";
import { encode } from "uqr";
import { isLoopback } from "../../src/base/loopback.ts";
import type { Device, Pairing } from "../../src/chat/device.ts";
import { limits } from "../../src/chat/limits.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Copyable } from "../ui/copyable.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { formatMoment } from "../ui/format.ts";
import { describeIdentity } from "../ui/identity.ts";
import { ErrorNotice, Notice } from "../ui/notice.tsx";

export function Devices(): ReactNode {
  const pairing = useMutation({ mutationFn: startPairing, gcTime: 0 });
  const { data, error, refetch } = useQuery({
    queryKey: ["devices"],
    queryFn: () => unwrap(api.devices.$get({ query: {} })),
    staleTime: 0,
    refetchInterval: pairing.data ? limits.automationPollMs : false,
  });
  const revoking = useMutation({
    mutationFn: ({ id }: Device) => unwrap(api.devices[":id"].$delete({ param: { id } })),
    onSuccess: () => refetch(),
  });
  const paired = pairing.data && data?.items.find(({ id }) => !pairing.data.earlierIds.includes(id));
  const endPairing = (): void => void refetch().then(pairing.reset);
  return (
    <>
      {error && <ErrorNotice error={error} retry={refetch} />}
      <ul className="card divide-y empty:hidden">
        {data?.items.map((device) => (
          <li key={device.id} className="flex items-center gap-3 px-3 py-2">
            <p className="min-w-0 flex-1 font-medium wrap-anywhere">
              {device.name}{" "}
              <span className="block text-xs font-normal text-muted">
                {device.user && `${device.user} · `}
                {device.isCaller ? "This browser" : `Used ${formatMoment(device.usedAt)}`}
              </span>
              <span className="block text-xs font-normal text-muted">{describeIdentity("Signed in", device)}</span>
            </p>
            {!device.isCaller && (
              <Button aria-label={`Revoke ${device.name}`} onClick={() => revoking.mutate(device)}>
                Revoke
              </Button>
            )}
          </li>
        ))}
      </ul>
      <Button onClick={() => pairing.mutate()}>Pair a phone</Button>
      {pairing.data && (
        <Dialog title="Pair a phone" onClose={endPairing}>
          <p role="status" className="font-medium text-good empty:hidden">
            {paired && `It worked: ${paired.name} is paired.`}
          </p>
          {!paired && <PairingCode {...pairing.data} />}
        </Dialog>
      )}
    </>
  );
}

/** The earlier devices are returned too, so that the new one can be recognised. */
async function startPairing(): Promise<Pairing & { earlierIds: string[] }> {
  const { items } = await unwrap(api.devices.$get({ query: {} }));
  return { ...(await unwrap(api.pairings.$post())), earlierIds: items.map(({ id }) => id) };
}

function PairingCode({ url, expiresAt }: Pairing): ReactNode {
  const { data, size } = encode(url, { border: 4 });
  const squares = data.flatMap((row, y) => row.map((isDark, x) => (isDark ? `M${x} ${y}h1v1h-1z` : ""))).join("");
  return (
    <div className="space-y-3">
      <p className="text-muted">Scan this with its camera. It signs one browser in, until {formatMoment(expiresAt)}.</p>
      {isLoopback(new URL(url).hostname) && (
        <Notice
          tone="warn"
          detail="A phone cannot reach this address."
          remedy="Put a proxy in front, and name it as publicUrl in config.json."
        />
      )}
      {/* The code is black on white in both themes, because scanners need that. */}
      <svg role="img" aria-label="QR code" viewBox={`0 0 ${size} ${size}`} className="mx-auto size-60 rounded-lg">
        <rect width={size} height={size} fill="#fff" />
        <path d={squares} fill="#000" shapeRendering="crispEdges" />
      </svg>
      <Copyable name="link" text={url} />
    </div>
  );
}
