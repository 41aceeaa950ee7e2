import { z } from "zod";
import { NewTrigger, Trigger, TriggerChanges, TriggerRun, TriggerWithSecret } from "../../chat/trigger.ts";
import type { Caller } from "./caller.ts";
import { defineTool, pageOf, paging, projectId, projectOf } from "./tool.ts";

const triggerId = z.string();
const SavedTrigger = z.object(TriggerWithSecret.shape);
const RunView = z.object(TriggerRun.shape);

const byAgents = "What an agent saves is paused until a person switches it on.";

/** A webhook's secret would stay in an agent's history. Its owner can make a new one. */
function shown({ home }: Caller, trigger: TriggerWithSecret): TriggerWithSecret {
  return home.chatId ? { ...trigger, secret: undefined } : trigger;
}

function admitted<Settings extends TriggerChanges>(
  caller: Caller,
  settings: Settings,
  before?: Trigger,
): Promise<Settings> {
  const prompt = settings.prompt && caller.access.wordsOf(settings.prompt);
  return caller.triggerSettings({ ...settings, prompt }, before);
}

export const listTriggers = defineTool({
  name: "list_triggers",
  description: "Lists a project's triggers: prompts that are sent on a schedule, on an event or on a webhook.",
  effect: "reads",
  input: z.strictObject({ projectId, ...paging }),
  output: pageOf(z.object(Trigger.shape)),
  run: (caller, { projectId, ...page }) =>
    caller.app.triggers.list({ ...page, projectId: projectOf(caller, projectId) }),
});

export const listTriggerRuns = defineTool({
  name: "list_trigger_runs",
  description: "Lists a trigger's runs, newest first.",
  effect: "reads",
  input: z.strictObject({ triggerId, ...paging }),
  output: pageOf(RunView),
  async run({ app, access }, { triggerId, ...page }) {
    await access.requireTrigger(triggerId);
    return app.triggers.runs(triggerId, page);
  },
});

export const createTrigger = defineTool({
  name: "create_trigger",
  description: `Adds a trigger, with exactly one of cron, event and webhook. ${byAgents}`,
  effect: "adds",
  input: NewTrigger.extend({ projectId }),
  output: SavedTrigger,
  run: async (caller, { projectId, ...settings }) =>
    shown(caller, await caller.app.triggers.create(projectOf(caller, projectId), await admitted(caller, settings))),
});

export const updateTrigger = defineTool({
  name: "update_trigger",
  description: `Changes, pauses or resumes a trigger. ${byAgents}`,
  effect: "destroys",
  input: TriggerChanges.extend({ triggerId }),
  output: SavedTrigger,
  async run(caller, { triggerId, ...changes }) {
    await caller.access.requireTrigger(triggerId);
    const { triggers } = caller.app;
    return shown(
      caller,
      await triggers.change(triggerId, await admitted(caller, changes, await triggers.get(triggerId))),
    );
  },
});

export const runTrigger = defineTool({
  name: "run_trigger",
  description: "Runs a trigger now, even if it is paused.",
  effect: "adds",
  input: z.strictObject({ triggerId }),
  output: RunView,
  async run({ app, access }, { triggerId }) {
    await access.requireTrigger(triggerId);
    return app.triggers.run(triggerId);
  },
});

export const deleteTrigger = defineTool({
  name: "delete_trigger",
  description: "Deletes a trigger and the list of its runs. Its chats stay.",
  effect: "destroys",
  input: z.strictObject({ triggerId }),
  output: z.object({ deleted: z.string() }),
  async run({ app, access }, { triggerId }) {
    await access.requireTrigger(triggerId);
    await app.triggers.delete(triggerId);
    return { deleted: triggerId };
  },
});
