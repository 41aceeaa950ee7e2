const runtimeOf = ({ model }) => model.split("/")[0];

/**
 * Whether a turn's reason names something that really happened since its runtime last finished a turn of the chat.
 * Where the head has moved or the agent was warm, only one answer is true. It shares no code with the planner.
 */
export function isTrueCause(record, prompt) {
  const turn = record.turnOf(prompt);
  const { kind, reason, attempts } = turn.continuity;
  const request = prompt.requests.length === attempts ? prompt.requests.at(-1) : undefined;
  if (request && request.isWarm !== (kind === "delta")) return false;
  if (request && !request.isWarm && request.session.start.bound.confirmed !== (kind === "reattach")) return false;
  const move = request && unheededMove(record, prompt, runtimeOf(turn), request);
  return move ? kind === "fork" && reason === move.reason : possibleReasons(record, prompt, turn).includes(reason);
}

/** A fork or rewind that came before the request, and that no session has been started for since. */
function unheededMove(record, prompt, runtime, { order, session }) {
  const { moves, confirmations } = prompt.chat;
  const move = moves.findLast((each) => each.order <= order);
  if (!move || move.settled > order) return undefined;
  // The turn's own earlier attempts were undone, unless it went on from one of them.
  const earlier = confirmations.filter(
    (each) => (each.prompt !== prompt || session.start.goesOn) && each.order <= order,
  );
  const since = earlier.filter((each) => each.order >= move.order);
  // A fork is named by its first turn on any runtime, and a rewind by each runtime whose session it outdated.
  if (move.reason === "tainted_fork") return since.length === 0 ? move : undefined;
  const isOwn = (each) => each.runtime === runtime;
  const hadSession = earlier.some((each) => isOwn(each) && record.turnOf(each.prompt)?.status === "done");
  return hadSession && !since.some(isOwn) ? move : undefined;
}

function possibleReasons(record, prompt, turn) {
  const { chat } = prompt;
  const runtime = runtimeOf(turn);
  const earlier = record.turnsOf(chat).filter(({ place }) => place < turn.place);
  // A turn that was taken in a terminal has no observation.
  const isOwn = (each) => runtimeOf(each) === runtime && each.continuity;
  const isDone = (each) => each.status === "done" && isOwn(each) && each.origin !== "agent";
  const lastDone = earlier.findLast(isDone);
  const since = earlier.slice(Math.max(0, earlier.indexOf(lastDone)));
  const own = since.filter((each) => isOwn(each) && each.startedAt);
  /** What happened from the moment at which an earlier turn could first be planned. */
  const factsSince = (first) => {
    const ahead = earlier.slice(0, earlier.indexOf(first)).findLast(({ startedAt }) => startedAt);
    const from = first ? Math.max(Date.parse(first.createdAt), Date.parse(ahead?.endedAt ?? "2000")) : 0;
    return record.facts
      .filter((fact) => (fact.chat ?? chat) === chat && (fact.runtime ?? runtime) === runtime)
      .flatMap((fact) => (fact.to >= from && fact.from <= Date.parse(turn.endedAt) ? fact.reasons : []));
  };
  // A live agent goes on without its file, so the loss shows only when the next one starts.
  const sinceStart = factsSince(earlier.findLast((each) => isDone(each) && each.continuity.kind !== "delta"));
  // Such a turn may have closed the agent before a crash put it back in the queue, where it was then held.
  const overtaken = record.turnsOf(chat).filter((each) => each.place > turn.place && each.createdAt <= turn.createdAt);
  // Another chat may use up an account between two attempts of this turn.
  const wentOn = prompt.requests.at(-1)?.session.start.goesOn;
  const attempted = wentOn ? prompt.requests.map(({ session }) => session.start.account?.name ?? null) : [];
  const accounts = [...own.map(({ continuity }) => continuity.account), ...attempted];
  const ofTurns = {
    new_chat: record.branchOf(chat, turn.place).length === 0,
    tainted_fork: !lastDone && chat.origin === "fork",
    imported: !lastDone && chat.origin === "imported",
    prefix_matched: own.at(-1)?.model === turn.model,
    model_selected: [...since, ...overtaken].some((each) => runtimeOf(each) !== runtime),
    transcript_diverged: sinceStart.includes("transcript_missing"),
    query_failed: own.some(({ status }) => status === "failed"),
    model_changed: own.some(({ model }) => model !== turn.model),
    account_changed: accounts.some((account) => account !== turn.continuity.account),
    batch_mode: chat.isBatch && own.length > 0,
    session_unconfirmed: since.some(({ status }) => status !== "done"),
    tainted_abort: own.some(({ status }) => status === "stopped" || status === "interrupted"),
    resume_initialization_aborted: since.some(({ status }) => status === "stopped"),
  };
  return [...Object.keys(ofTurns).filter((reason) => ofTurns[reason]), ...factsSince(lastDone)];
}
