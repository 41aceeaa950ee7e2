import { type ReactNode, useState } from "react";
import { dialects, knownServers, type ServerName, serverNames } from "../../src/chat/known-servers.ts";
import type { ProviderState } from "../../src/chat/provider-settings.ts";
import { api, unwrap } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Checkbox, Field, Form, Select, SubmitButton } from "../ui/form.tsx";
import type { Choice } from "../ui/menu.tsx";
import { KeyField, keyHint, refreshProviders } from "./key-field.tsx";

type Type = ServerName | ProviderState["kind"];

const types: Choice<Type>[] = [
  ...serverNames.map((value) => ({ value, label: knownServers[value].label })),
  { value: "openai", label: "OpenAI" },
  { value: "google", label: "Google" },
  { value: "codex", label: "Codex" },
  { value: "openai-compatible", label: "Another OpenAI-compatible server" },
];

const dialectChoices = dialects.map((value) => ({ value, label: value }));

function partsOf(type: Type): { kind: ProviderState["kind"]; server?: ServerName } {
  const server = serverNames.find((each) => each === type);
  return server ? { kind: "openai-compatible", server } : { kind: type as ProviderState["kind"] };
}

function startOf(type: Type): { name: string; baseUrl: string } {
  const { server } = partsOf(type);
  return { name: type === "openai-compatible" ? "" : type, baseUrl: server ? knownServers[server].baseUrl : "" };
}

/** Adds a provider, or changes the one that it is given. */
export default function ProviderForm({
  provider,
  onClose,
}: {
  provider?: ProviderState;
  onClose: () => void;
}): ReactNode {
  const [type, setType] = useState<Type>(provider ? (provider.server ?? provider.kind) : "openrouter");
  const [values, setValues] = useState({
    ...(provider ? { name: provider.name, baseUrl: provider.baseUrl ?? "" } : startOf(type)),
    apiKey: "",
    dropsKey: false,
    models: provider?.models.join(", ") ?? "",
    dialect: provider?.dialect ?? "openai",
  });
  const change = (changes: Partial<typeof values>): void => setValues({ ...values, ...changes });
  const { kind, server } = partsOf(type);
  const isCompatible = kind === "openai-compatible";
  const hasNewUrl = values.baseUrl !== (provider?.baseUrl ?? "");
  const mayDropKey = provider?.keySource && (hasNewUrl || provider.keySource === "Settings");

  async function save(): Promise<void> {
    const { name, baseUrl } = values;
    const models = values.models.split(/[\s,]+/).filter(Boolean);
    const dialect = isCompatible && values.dialect !== "openai" ? values.dialect : undefined;
    const apiKey = values.apiKey || undefined;
    if (provider) {
      const json = {
        baseUrl,
        models,
        dialect: dialect ?? null,
        apiKey: apiKey ?? (mayDropKey && values.dropsKey ? null : undefined),
      };
      await unwrap(api.providers[":name"].$patch({ param: { name }, json }));
    } else {
      const json = { name, kind, server, baseUrl, models, dialect, apiKey };
      await unwrap(api.providers.$post({ json }));
    }
    await refreshProviders();
    onClose();
  }

  function choose(chosen: Type): void {
    setType(chosen);
    // A key that was pasted for one provider must not go to another.
    change({ ...startOf(chosen), apiKey: "" });
  }

  const text = (label: string, name: "name" | "baseUrl" | "models", hint: string, required = false): ReactNode => (
    <Field label={label} name={name} hint={hint}>
      {(field) => (
        <input
          {...field}
          required={required}
          autoCapitalize="none"
          autoComplete="off"
          spellCheck={false}
          value={values[name]}
          onChange={({ target }) => change({ [name]: target.value })}
        />
      )}
    </Field>
  );

  function describeKey(): string {
    if (provider?.keySource)
      return hasNewUrl
        ? "A new URL needs the key again."
        : `Leave it empty to keep the key from ${provider.keySource}.`;
    return isCompatible && !(server && knownServers[server].needsKey)
      ? `Only if the server wants one. ${keyHint}`
      : keyHint;
  }

  return (
    <Dialog title={provider ? `Change ${provider.name}` : "Add a provider"} onClose={onClose}>
      <Form className="space-y-4" submit={save}>
        {!provider && <Select label="Provider" choices={types} value={type} onChange={choose} />}
        {!provider && text("Name", "name", "Its models’ ids start with this.", true)}
        {text(
          "URL",
          "baseUrl",
          isCompatible ? "As Throughline’s machine reaches it." : "Leave it empty for the vendor’s own.",
          isCompatible,
        )}
        <KeyField hint={describeKey()} value={values.apiKey} onChange={(apiKey) => change({ apiKey })} />
        {mayDropKey && !values.apiKey && (
          <Checkbox
            label="Save no key"
            hint="The present one is dropped."
            checked={values.dropsKey}
            onChange={(dropsKey) => change({ dropsKey })}
          />
        )}
        {text("Models", "models", "Leave it empty to offer all of them, or name some, with commas between.")}
        {isCompatible && server !== "openrouter" && (
          <Select
            label="Dialect"
            choices={dialectChoices}
            value={values.dialect}
            onChange={(dialect) => change({ dialect })}
          />
        )}
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <SubmitButton look="primary">{provider ? "Save" : "Add"}</SubmitButton>
        </div>
      </Form>
    </Dialog>
  );
}
