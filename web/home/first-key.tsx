import { type ReactNode, useState } from "react";
import type { Status } from "../../src/chat/status.ts";
import { api, unwrap } from "../api/client.ts";
import { useAccounts } from "../api/queries.ts";
import { KeyField, keyHint, refreshProviders } from "../settings/key-field.tsx";
import { Form, SubmitButton } from "../ui/form.tsx";
import { Notice } from "../ui/notice.tsx";

/** Takes the key that the default model's provider lacks. */
export function FirstKey({ status }: { status: Status }): ReactNode {
  const account = useAccounts().data?.[0];
  const [apiKey, setApiKey] = useState("");
  const provider = status.providers.find(({ name }) => status.defaultModel.startsWith(`${name}/`));
  if (!provider?.problem) return null;
  const { name } = provider;

  async function save(): Promise<void> {
    const json = { apiKey };
    if (name === "claude")
      await unwrap(
        api.accounts[":name"].$patch({ param: { name: encodeURIComponent(account?.name ?? "default") }, json }),
      );
    else await unwrap(api.providers[":name"].$patch({ param: { name }, json }));
    setApiKey("");
    await refreshProviders();
  }

  return (
    <div className="space-y-3">
      <Notice tone="warn" {...provider.problem} />
      <Form className="flex flex-wrap items-start gap-2" submit={save}>
        <div className="min-w-0 flex-1">
          <KeyField
            label={name === "claude" ? "Anthropic API key" : `API key for ${name}`}
            hint={`${keyHint} Other providers are below.`}
            required
            value={apiKey}
            onChange={setApiKey}
          />
        </div>
        <SubmitButton look="primary" className="mt-6">
          Save key
        </SubmitButton>
      </Form>
    </div>
  );
}
