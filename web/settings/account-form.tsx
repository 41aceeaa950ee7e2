import { type ReactNode, useState } from "react";
import type { AccountState } from "../../src/chat/account.ts";
import { inSettings } from "../../src/chat/known-servers.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, Form, SubmitButton } from "../ui/form.tsx";
import { KeyField, keyHint, refreshProviders } from "./key-field.tsx";

/** Adds an account, or gives the one that it is given a new key. */
export default function AccountForm({ account, onClose }: { account?: AccountState; onClose: () => void }): ReactNode {
  const [name, setName] = useState("");
  const [apiKey, setApiKey] = useState("");

  async function save(): Promise<void> {
    if (account)
      await unwrap(
        api.accounts[":name"].$patch({ param: { name: encodeURIComponent(account.name) }, json: { apiKey } }),
      );
    else await unwrap(api.accounts.$post({ json: { name, apiKey } }));
    await refreshProviders();
    onClose();
  }

  const replaces = account && account.source !== inSettings ? ` It takes the place of ${account.source}.` : "";
  return (
    <Dialog title={account ? `New key for ${account.name}` : "Add a Claude account"} onClose={onClose}>
      <Form className="space-y-4" submit={save}>
        {!account && (
          <Field label="Name" name="name" hint="Shown on every turn that it answers.">
            {(field) => (
              <input
                {...field}
                required
                autoCapitalize="none"
                autoComplete="off"
                value={name}
                onChange={({ target }) => setName(target.value)}
              />
            )}
          </Field>
        )}
        <KeyField label="Anthropic API key" hint={keyHint + replaces} required value={apiKey} onChange={setApiKey} />
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <SubmitButton look="primary">{account ? "Save" : "Add"}</SubmitButton>
        </div>
      </Form>
    </Dialog>
  );
}
