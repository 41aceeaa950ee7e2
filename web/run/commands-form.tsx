import { Plus, Trash2 } from "lucide-react";
import { type ReactNode, useState } from "react";
import type { RunCommand } from "../../src/chat/project.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { Field, Form, SubmitButton } from "../ui/form.tsx";

interface CommandsFormProps {
  commands: RunCommand[];
  save: (commands: RunCommand[]) => Promise<unknown>;
  onClose: () => void;
}

const blank = { name: "", command: "" };
let lastKey = 0;
const withKey = (command: RunCommand): RunCommand & { key: number } => ({ ...command, key: ++lastKey });

export function CommandsForm({ commands, save, onClose }: CommandsFormProps): ReactNode {
  const [rows, setRows] = useState(() => (commands.length > 0 ? commands : [blank]).map(withKey));
  const change = (key: number, changes: Partial<RunCommand>): void =>
    setRows(rows.map((row) => (row.key === key ? { ...row, ...changes } : row)));
  async function submit(): Promise<void> {
    // The server names a fault by its row's number, so the empty rows leave the screen too.
    const filled = rows.filter(({ name, command }) => name || command);
    setRows(filled);
    await save(filled.map(({ name, command }) => ({ name, command })));
    onClose();
  }
  return (
    <Form submit={submit} aria-label="Commands" className="card space-y-3 p-3">
      {rows.map(({ key, name, command }, index) => (
        <div key={key} className="grid grid-cols-[minmax(0,1fr)_minmax(0,2fr)_auto] items-start gap-2">
          <Field label="Name" name={`runCommands[${index}].name`}>
            {(attributes) => (
              <input
                {...attributes}
                autoCapitalize="none"
                placeholder="test"
                value={name}
                onChange={({ target }) => change(key, { name: target.value })}
              />
            )}
          </Field>
          <Field label="Command" name={`runCommands[${index}].command`}>
            {(attributes) => (
              <textarea
                {...attributes}
                rows={1}
                className="field block field-sizing-content resize-none font-mono"
                autoCapitalize="none"
                autoCorrect="off"
                spellCheck={false}
                placeholder="npm test"
                value={command}
                onChange={({ target }) => change(key, { command: target.value })}
              />
            )}
          </Field>
          <IconButton
            icon={Trash2}
            label={`Remove ${name || "this command"}`}
            className="mt-6"
            onClick={() => setRows(rows.filter((row) => row.key !== key))}
          />
        </div>
      ))}
      <div className="flex gap-2">
        <Button look="quiet" className="mr-auto" onClick={() => setRows([...rows, withKey(blank)])}>
          <Plus /> Add another
        </Button>
        <Button onClick={onClose}>Cancel</Button>
        <SubmitButton look="primary">Save</SubmitButton>
      </div>
    </Form>
  );
}
