import { limits } from "../../chat/limits.ts";
import { withoutDate } from "../../chat/model.ts";
import type { Prompt } from "../../chat/turn.ts";
import type { CacheChoice, EngineCallbacks, Session, SessionEvent, SessionStart } from "../runtime.ts";
import { CacheMark } from "./cache-mark.ts";
import { type ClaudeConfig, transcriptPath } from "./config.ts";
import type { ApiBlock } from "./records.ts";

/** Gives a prompt's content as it is to be sent. */
export type MarkPrompt = (content: ApiBlock[], prompt: Prompt) => Promise<ApiBlock[]>;

/** Opens a session whose requests find the cache, however much has been added since the model's last reply. */
export async function openMarked(
  config: ClaudeConfig,
  refusedMarks: Set<string>,
  start: SessionStart,
  open: (start: SessionStart, markPrompt: MarkPrompt) => Promise<Session>,
): Promise<Session> {
  const mark = new CacheMark(refusedMarks);
  let { sessionId } = start.bound;
  let model = start.settings.model.name;
  /** The model of the last request. It is not the chat's own after a skill that names another. */
  let answered = start.settings.model.id;
  let hasSubagents = false;
  const path = (): string => transcriptPath(config, { ...start.bound, sessionId });
  await mark.placeIn(path(), model);

  function emit(event: SessionEvent): void {
    if (event.type === "confirmed") sessionId = event.sessionId;
    if (event.type === "usage" && event.main) answered = event.model;
    if (event.type === "background") hasSubagents = event.busy;
    if (event.type !== "ended" || event.outcome.status !== "failed") start.engine.emit(event);
    else start.engine.emit({ ...event, outcome: { ...event.outcome, failure: mark.explain(event.outcome.failure) } });
  }
  const beforeRetry: EngineCallbacks["beforeRetry"] = async (failure, scheduled) =>
    !mark.explain(failure).isRepaired && start.engine.beforeRetry(failure, scheduled);
  const session = await open({ ...start, engine: { ...start.engine, emit, beforeRetry } }, async (content, prompt) => {
    await mark.offerTo(prompt, path(), model);
    return mark.contentOf(prompt, content);
  });

  const { apply, send, steer, refresh } = session;
  const agreeing = <Choice extends CacheChoice | undefined>(choice: Choice): Choice =>
    mark.lifetime ? { ...choice, takesHour: mark.lifetime === "1h" } : choice;
  return Object.assign(session, {
    apply(settings) {
      model = settings.model.name;
      return apply.call(session, settings);
    },
    async send(prompt, cache) {
      if (prompt) await mark.offerTo(prompt, path(), model);
      return send.call(session, prompt, agreeing(cache));
    },
    steer(prompt) {
      // Between tool calls the binary drops a prompt's mark, so one that needs it waits for a turn of its own.
      if (prompt.files.length + limits.cacheReminderBlocks <= limits.cacheLookbackBlocks) steer.call(session, prompt);
    },
    refresh: refresh && ((request) => refresh.call(session, agreeing(request))),
    async needsRestart(prompt, { id, name }) {
      const isUsual = prompt.files.length === 0 && withoutDate(id) === withoutDate(answered);
      // The work of subagents is worth more than one miss.
      return !isUsual && !hasSubagents && mark.needsRestart(prompt, path(), name);
    },
  } satisfies Partial<Session>);
}
