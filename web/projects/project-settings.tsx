import type { ReactNode } from "react";
import { parseMcpServers } from "../../src/chat/mcp-servers.ts";
import { atField } from "../../src/chat/problem.ts";
import type { Project } from "../../src/chat/project.ts";
import { api, unwrap } from "../api/client.ts";
import { noteProject } from "../api/live-lists.ts";
import { BudgetFields, useBudgetEdits } from "../budgets/budget-form.tsx";
import { SelfDrivingFields, useSelfDrivingEdits } from "../family/self-driving-form.tsx";
import { Checkbox, Field, Select } from "../ui/form.tsx";
import type { Choice } from "../ui/menu.tsx";
import { Section } from "../ui/page.tsx";
import { SettingsForm } from "../ui/settings-form.tsx";
import { type Edits, useEdits } from "../ui/unsaved.ts";
import { WorktreeFields } from "../worktree/settings-fields.tsx";
import { LoadedSetup } from "./loaded.tsx";
import { ModelField } from "./model-field.tsx";
import { permissionChoices } from "./permissions.ts";

const driveModes: Choice<Project["driveMode"]>[] = [
  { value: "session", label: "Session", hint: "Keeps the agent running between turns, for the fastest replies." },
  { value: "batch", label: "Batch", hint: "Closes the agent after each turn, to save memory." },
];

export function ProjectSettings({ project }: { project: Project }): ReactNode {
  const { id, mcpServers } = project;
  const edits = useEdits(`project:${id}`, project);
  const json = Object.keys(mcpServers).length > 0 ? JSON.stringify(mcpServers, null, 2) : "";
  // A server's environment and headers often hold keys.
  const servers = useEdits(`mcp-servers:${id}`, { json }, { isPrivate: true });
  const budget = useBudgetEdits(id);
  const selfDriving = useSelfDrivingEdits(id);

  async function save(): Promise<void> {
    const { allowRules, denyRules, ...rest } = edits.changes;
    const parsed = servers.isChanged ? atField("mcpServers", () => parseMcpServers(servers.shown.json)) : undefined;
    const changes = { ...rest, allowRules: tidy(allowRules), denyRules: tidy(denyRules), mcpServers: parsed };
    noteProject(await unwrap(api.projects[":id"].$patch({ param: { id }, json: changes })));
  }

  function forget(): void {
    edits.forget();
    servers.forget();
  }

  return (
    <SettingsForm parts={[{ isChanged: edits.isChanged || servers.isChanged, save, forget }, budget, selfDriving]}>
      <ProjectFields edits={edits} servers={servers} />
      <div className="space-y-8 pt-4">
        <Section title="Worktrees">
          <WorktreeFields {...edits} />
        </Section>
        <Section title="What agents load">
          <Checkbox
            label="Use my own set-up"
            hint="What you have set up for Claude Code and Codex, such as skills, servers and hooks. Your deny and ask rules hold either way."
            checked={edits.shown.userSetup}
            onChange={(userSetup) => edits.change({ userSetup })}
          />
          <LoadedSetup project={project} />
        </Section>
        <Section title="Budgets">
          <BudgetFields {...budget} />
        </Section>
        <Section title="Self-driving">
          <SelfDrivingFields {...selfDriving} />
        </Section>
      </div>
    </SettingsForm>
  );
}

interface ProjectFieldsProps {
  edits: Edits<Project>;
  servers: Edits<{ json: string }>;
}

function ProjectFields({ edits: { shown, change }, servers }: ProjectFieldsProps): ReactNode {
  return (
    <div className="space-y-4">
      <div className="grid gap-4 sm:grid-cols-2">
        <Field label="Name" name="name">
          {(field) => (
            <input {...field} required value={shown.name} onChange={({ target }) => change({ name: target.value })} />
          )}
        </Field>
        <Field label="Folder" name="path">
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
        <ModelField
          label="Model of new chats"
          fallback="The server’s default"
          value={shown.model}
          onChange={(model) => change({ model })}
        />
      </div>
      <Field
        label="Instructions"
        name="instructions"
        hint="Given to the agent in every chat of this project, along with the folder’s own."
      >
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
        name="allowRules"
        hint="One rule a line, such as Bash(npm test *). Tool calls that match never ask."
        rules={shown.allowRules}
        onChange={(allowRules) => change({ allowRules })}
      />
      <RulesField
        label="Never allowed"
        name="denyRules"
        hint="One rule a line, such as Read(./.env). Tool calls that match are refused on every model, in every mode."
        rules={shown.denyRules}
        onChange={(denyRules) => change({ denyRules })}
      />
      <Field
        label="MCP servers"
        name="mcpServers"
        hint="As JSON, in the form of .mcp.json. Every model gets them, along with the folder’s own."
      >
        {(field) => (
          <textarea
            {...field}
            rows={4}
            spellCheck={false}
            className={`${field.className} font-mono text-xs`}
            placeholder={'{ "docs": { "command": "node", "args": ["docs-server.js"] } }'}
            value={servers.shown.json}
            onChange={({ target }) => servers.change({ json: target.value })}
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
        label="Keep the cache warm"
        hint="Refreshes a chat's cache while someone is likely to come back, where that costs less than a miss."
        checked={shown.keepWarm}
        onChange={(keepWarm) => change({ keepWarm })}
      />
      <Checkbox
        label="Wait for limits"
        hint="When every account is at its limit, a turn waits and goes on by itself instead of failing."
        checked={shown.waitForLimits}
        onChange={(waitForLimits) => change({ waitForLimits })}
      />
    </div>
  );
}

interface RulesFieldProps {
  label: string;
  name: string;
  hint: string;
  rules: string[];
  onChange(rules: string[]): void;
}

function RulesField({ label, name, hint, rules, onChange }: RulesFieldProps): ReactNode {
  return (
    <Field label={label} name={name} hint={hint}>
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
