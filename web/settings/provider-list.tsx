import { useQuery } from "@tanstack/react-query";
import { Pencil, Trash2 } from "lucide-react";
import { lazy, type ReactNode, Suspense, useState } from "react";
import type { ProviderState } from "../../src/chat/provider-settings.ts";
import type { Status } from "../../src/chat/status.ts";
import { plural } from "../../src/wording/amounts.ts";
import { describeSource } from "../../src/wording/models.ts";
import { allPages, api, unwrap } from "../api/client.ts";
import { useStatus } from "../api/queries.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { ConfirmDialog } from "../ui/confirm-dialog.tsx";
import { ErrorNotice } from "../ui/notice.tsx";
import { refreshProviders } from "./key-field.tsx";
import { StateRow, type StateRowProps } from "./state-row.tsx";
import { useTest } from "./use-test.tsx";

const ProviderForm = lazy(() => import("./provider-form.tsx"));

type Readiness = Status["providers"][number];

export function Providers(): ReactNode {
  const status = useStatus().data;
  const queryFn = (): Promise<ProviderState[]> => allPages((query) => unwrap(api.providers.$get({ query })));
  const { data: providers, error, refetch } = useQuery({ queryKey: ["providers"], queryFn, staleTime: 0 });
  const [isAdding, setAdding] = useState(false);
  if (error) return <ErrorNotice error={error} retry={refetch} />;
  return (
    providers && (
      <>
        <ul className="card divide-y empty:hidden">
          {status?.providers.map((readiness) => {
            const { name } = readiness;
            const provider = providers.find((each) => each.name === name);
            if (provider) return <ProviderRow key={name} provider={provider} readiness={readiness} />;
            return <StateRow key={name} {...describe(readiness)} />;
          })}
        </ul>
        <div className="flex items-center gap-3">
          <Button onClick={() => setAdding(true)}>Add a provider</Button>
          <p className="text-xs text-muted">
            One is enough. OpenRouter, Ollama, LM Studio and llama.cpp are ready-made.
          </p>
        </div>
        <Suspense>{isAdding && <ProviderForm onClose={() => setAdding(false)} />}</Suspense>
      </>
    )
  );
}

function ProviderRow({ provider, readiness }: { provider: ProviderState; readiness: Readiness }): ReactNode {
  const { name, source, overrides } = provider;
  const [dialog, setDialog] = useState<"change" | "remove" | null>(null);
  const [route, param] = [api.providers[":name"], { name }];
  const test = useTest(name, () => unwrap(route.test.$post({ param, json: {} })));

  function close(): void {
    setDialog(null);
    test.reset();
  }

  const actions = (
    <div className="mt-1 flex items-center justify-end gap-1">
      {readiness.problem ? (
        <Button aria-label={`Set up ${name}`} onClick={() => setDialog("change")}>
          Set up
        </Button>
      ) : (
        <>
          {test.button}
          <IconButton icon={Pencil} label={`Change ${name}`} onClick={() => setDialog("change")} />
        </>
      )}
      {source === "settings" && (
        <IconButton icon={Trash2} label={`Remove ${name}`} onClick={() => setDialog("remove")} />
      )}
    </div>
  );
  return (
    <StateRow {...describe(readiness, provider)} action={actions}>
      {test.outcome}
      <Suspense>{dialog === "change" && <ProviderForm provider={provider} onClose={close} />}</Suspense>
      {dialog === "remove" && (
        <ConfirmDialog
          title={`Remove ${name}?`}
          action="Remove"
          run={() => unwrap(route.$delete({ param })).then(refreshProviders)}
          onClose={close}
        >
          <p>
            {overrides
              ? `What is saved for it is dropped, and ${overrides === "config" ? "config.json" : "the environment"} applies again.`
              : "Its chats stay, and go on once you choose another model for them. Running turns finish first."}
          </p>
        </ConfirmDialog>
      )}
    </StateRow>
  );
}

function describe({ name, models, problem }: Readiness, provider?: ProviderState): StateRowProps {
  if (problem) {
    // Where only a key can be missing, the row's button is the remedy.
    const remedy = provider && provider.kind !== "codex" ? "" : ` ${problem.remedy}`;
    return { name, tone: "off", state: "Not set up", about: problem.detail + remedy };
  }
  const facts = [
    plural(models, "model"),
    provider?.baseUrl,
    provider && provider.source !== "built_in" && `from ${describeSource(provider)}`,
    provider?.keySource && (provider.keySource === "Settings" ? "key saved" : `key in ${provider.keySource}`),
  ];
  const about = facts.filter(Boolean).join(" · ");
  return models > 0 ? { name, tone: "good", state: "Ready", about } : { name, tone: "off", state: "No models", about };
}
