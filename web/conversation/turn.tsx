import { useMutation } from "@tanstack/react-query";
import { clsx } from "clsx";
import { RotateCw } from "lucide-react";
import { lazy, memo, type ReactNode, Suspense } from "react";
import type { Turn } from "../../src/chat/turn.ts";
import { namePayer } from "../../src/wording/payer.ts";
import { resend } from "../branches/actions.ts";
import { BranchButtons } from "../branches/branch-buttons.tsx";
import { TurnChanges } from "../changes/turn-changes.tsx";
import { changeChat } from "../chats/actions.ts";
import { ContinuityMark } from "../continuity/mark.tsx";
import { StarterLine } from "../family/starter-line.tsx";
import { useFeed, useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { send } from "../outbox/outbox.ts";
import { permissionChoices } from "../projects/permissions.ts";
import { Button, IconButton } from "../ui/button.tsx";
import { CopyButton } from "../ui/copy-button.tsx";
import { formatModel } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";
import { Items } from "./items.tsx";
import type { Section } from "./transcript.ts";
import { UnblockButton } from "./unblock-button.tsx";

const ContinueButtons = lazy(() => import("./continue-buttons.tsx"));
const PlanNotice = lazy(() => import("../payers/plan-notice.tsx"));

interface TurnProps {
  section: Section;
  isLast: boolean;
  /** The start of the turn is not loaded yet. */
  isCut: boolean;
  /** An earlier turn has already said that continuity is off. */
  followsDisabled: boolean;
  previousModel: string | undefined;
}

export const TurnView = memo(function TurnView(props: TurnProps): ReactNode {
  const { turnId, items } = props.section;
  const turn = useFeedState(({ turns }) => turns[turnId]);
  return (
    <article className="group/turn">
      {turn && props.previousModel && formatModel(props.previousModel) !== formatModel(turn.model) && (
        <p className="mt-5 flex items-center gap-3 text-xs text-muted before:flex-1 before:border-t before:border-line after:flex-1 after:border-t after:border-line">
          Switched to {formatModel(turn.model)}
        </p>
      )}
      {turn?.origin === "agent" && <p className="mt-5 mb-1 text-xs text-muted">The agent went on by itself</p>}
      {turn?.startedBy && <StarterLine starter={turn.startedBy} />}
      {turn?.permissions && turn.origin === "user" && (
        <p className="mt-5 -mb-3 text-right text-xs text-muted">
          Permissions of this turn: {permissionChoices.find(({ value }) => value === turn.permissions)?.label}
        </p>
      )}
      <Items items={items} turnId={turnId} isLive={turn?.status === "running"} isCut={props.isCut} />
      {turn?.budgetWarning && !turn.error && (
        <Notice
          tone="warn"
          detail={turn.budgetWarning}
          remedy="Budgets are set on the Usage page and in a project’s settings."
        />
      )}
      {turn && !isOpen(turn) && <Ending {...props} turn={turn} />}
    </article>
  );
});

const interruption = {
  detail: "The server stopped in the middle of this turn.",
  remedy: "What it had done is kept. Go on from here, or retry from its start.",
};

function Ending({ turn, section, isLast, isCut, followsDisabled }: TurnProps & { turn: Turn }): ReactNode {
  const { chatId } = useFeed();
  const retry = useMutation({ mutationFn: () => resend(chatId, { turn: turn.id }) });
  const canRetry = turn.prompts.length > 0;
  // The button stays during the request, because its neighbour would otherwise move under the pointer.
  const retryOnce = (): unknown => retry.isPending || retry.mutate();
  const error = turn.error ?? (turn.status === "interrupted" ? interruption : null);
  const canContinue = turn.error?.canContinue;
  const successor = turn.error?.successor;
  const reply = section.items.findLast((item) => item.kind === "reply");
  const hasOutput = section.items.some(({ kind }) => kind !== "prompt" && kind !== "note");
  return (
    <footer className="mt-1 space-y-1">
      <TurnChanges chatId={chatId} turn={turn} items={isCut ? undefined : section.items} />
      {error && (
        <Notice tone={isLast ? "bad" : "warn"} {...error}>
          <Suspense>{isLast && canContinue && <ContinueButtons turn={turn} chatId={chatId} />}</Suspense>
          {isLast && hasOutput && !canContinue && (
            <Button onClick={() => send({ chatId, text: "Go on.", files: [], steer: false })}>Go on</Button>
          )}
          {isLast && canRetry && turn.error?.blockedAccount && !(canContinue && hasOutput) && (
            <UnblockButton name={turn.error.blockedAccount} retry={() => retry.mutate()} />
          )}
          {isLast && canRetry && successor && (
            <Button
              onClick={() => changeChat({ id: chatId }, { model: successor }).then((done) => done && retryOnce())}
            >
              Retry on {formatModel(successor)}
            </Button>
          )}
          {isLast && canRetry && !canContinue && <Button onClick={retryOnce}>Retry</Button>}
        </Notice>
      )}
      {isLast && !error && turn.planLimits.length > 0 && (
        <Suspense>
          <PlanNotice limits={turn.planLimits} />
        </Suspense>
      )}
      <div className="group flex flex-wrap items-center gap-x-2">
        {turn.status === "stopped" && <span className="text-xs font-medium text-muted">Stopped</span>}
        <span className="text-xs text-muted">{formatModel(turn.model)}</span>
        {turn.payer && <span className="text-xs text-muted">· {namePayer(turn.payer)}</span>}
        <ContinuityMark turn={turn} followsDisabled={followsDisabled} />
        <div className={clsx("ml-auto flex", !isLast && "on-hover group-hover/turn:opacity-100")}>
          {reply && <CopyButton label="Copy reply" text={reply.text} />}
          {canRetry && <IconButton small icon={RotateCw} label="Retry this turn" onClick={retryOnce} />}
          <BranchButtons point={{ afterTurn: turn.id }} isHead={isLast} />
        </div>
      </div>
    </footer>
  );
}
