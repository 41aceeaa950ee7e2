import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { parseMcpServers } from "../../src/chat/mcp-servers.ts";
import type { Project, ProjectChanges } from "../../src/chat/project.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { useModels } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { Checkbox, Field, Select } from "../ui/form.tsx";
import type { Choice } from "../ui/menu.tsx";
import { showToast } from "../ui/toasts.tsx";
import { permissionChoices } from "./permissions.ts";

const driveModes: Choice<Project["driveMode"]>[] = [
  { value: "session", label: "Session", hint: "Keeps the agent running between turns, for the fastest replies." },
  { value: "batch", label: "Batch", hint: "Closes the agent after each turn, to save memory." },
];

export function ProjectSettings({ project }: { project: Project }): ReactNode {
  // Only what the user changed is sent, so a rule that an approval adds meanwhile is not lost.
  const [changes, setChanges] = useState<ProjectChanges>({});
  const [mcpText, setMcpText] = useState<string>();
  const shown = { ...project, ...changes };
  const change = (more: ProjectChanges): void => setChanges({ ...changes, ...more });
  const models = [
    { value: "", label: "The server’s default" },
    ...useModels().map(({ id }) => ({ value: id, label: id })),
  ];
  const saving = useMutation({
    mutationFn: async (changes: ProjectChanges) => {
      const json = { ...changes, mcpServers: mcpText === undefined ? undefined : parseMcpServers(mcpText) };
      return unwrap(api.projects[":id"].$patch({ param: { id: project.id }, json }));
    },
    onSuccess: (saved) => {
      noteProject(saved);
      setChanges({});
      setMcpText(undefined);
      showToast({ text: "Saved." });
    },
  });
  return (
    <form
      className="space-y-4"
      onSubmit={(event) => {
        event.preventDefault();
        saving.mutate({ ...changes, allowRules: tidy(changes.allowRules), denyRules: tidy(changes.denyRules) });
      }}
    >
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Name">
          {(field) => (
            <input {...field} required value={shown.name} onChange={({ target }) => change({ name: target.value })} />
          )}
        </Field>
        <Field label="Folder">
          {(field) => (
            <input {...field} required value={shown.path} onChange={({ target }) => change({ path: target.value })} />
          )}
        </Field>
        <Select
          label="Permissions"
          choices={permissionChoices}
          value={shown.permissions}
          onChange={(permissions) => change({ permissions })}
        />
        <Select
          label="Drive mode"
          choices={driveModes}
          value={shown.driveMode}
          onChange={(driveMode) => change({ driveMode })}
        />
        <Select
          label="Model of new chats"
          choices={models}
          value={shown.model ?? ""}
          onChange={(model) => change({ model: model || null })}
        />
      </div>
      <Field label="Instructions" hint="Given to the agent in every chat of this project, along with the folder’s own.">
        {(field) => (
          <textarea
            {...field}
            rows={4}
            value={shown.instructions}
            onChange={({ target }) => change({ instructions: target.value })}
          />
        )}
      </Field>
      <RulesField
        label="Always allowed"
        hint="One rule a line, such as Bash(npm test *). Tool calls that match never ask."
        rules={shown.allowRules}
        onChange={(allowRules) => change({ allowRules })}
      />
      <RulesField
        label="Never allowed"
        hint="One rule a line, such as Read(./.env). Tool calls that match are refused on every model, in every mode."
        rules={shown.denyRules}
        onChange={(denyRules) => change({ denyRules })}
      />
      <Field
        label="MCP servers"
        hint="As JSON, in the form of .mcp.json. Every model gets them, and Claude the folder’s own too."
      >
        {(field) => (
          <textarea
            {...field}
            rows={4}
            spellCheck={false}
            className={`${field.className} font-mono text-xs`}
            placeholder={'{ "docs": { "command": "node", "args": ["docs-server.js"] } }'}
            value={
              mcpText ?? (Object.keys(project.mcpServers).length > 0 ? JSON.stringify(project.mcpServers, null, 2) : "")
            }
            onChange={({ target }) => setMcpText(target.value)}
          />
        )}
      </Field>
      <Checkbox
        label="Trust the folder"
        hint="Its own hooks, servers, commands and allow rules apply. Its deny and ask rules hold either way."
        checked={shown.trusted === true}
        onChange={(trusted) => change({ trusted })}
      />
      <Checkbox
        label="Sandbox"
        hint="The agent sees only this folder and the system’s programs. Needs bubblewrap, and stops running turns."
        checked={shown.sandbox}
        onChange={(sandbox) => change({ sandbox })}
      />
      <Checkbox
        label="Continuity"
        hint="When off, each turn gets a throwaway session, written from the log."
        checked={shown.continuity}
        onChange={(continuity) => change({ continuity })}
      />
      <Checkbox
        label="Wait for limits"
        hint="When every account is at its limit, a turn waits and goes on by itself instead of failing."
        checked={shown.waitForLimits}
        onChange={(waitForLimits) => change({ waitForLimits })}
      />
      <Button
        type="submit"
        look="primary"
        disabled={(Object.keys(changes).length === 0 && mcpText === undefined) || saving.isPending}
      >
        Save
      </Button>
    </form>
  );
}

interface RulesFieldProps {
  label: string;
  hint: string;
  rules: string[];
  onChange(rules: string[]): void;
}

function RulesField({ label, hint, rules, onChange }: RulesFieldProps): ReactNode {
  return (
    <Field label={label} hint={hint}>
      {(field) => (
        <textarea
          {...field}
          rows={3}
          spellCheck={false}
          value={rules.join("\n")}
          onChange={({ target }) => onChange(target.value.split("\n"))}
        />
      )}
    </Field>
  );
}

function tidy(rules: string[] | undefined): string[] | undefined {
  return rules?.map((rule) => rule.trim()).filter(Boolean);
}
