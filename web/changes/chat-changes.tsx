import { useQuery } from "@tanstack/react-query";
import { FileDiff } from "lucide-react";
import type { ReactNode } from "react";
import { useSearchParams } from "wouter";
import { shorten } from "../../src/base/text.ts";
import type { Changes } from "../../src/chat/changes.ts";
import { limits } from "../../src/chat/limits.ts";
import { nameSome } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { Select } from "../ui/form.tsx";
import { Empty, ErrorNotice, Notice } from "../ui/notice.tsx";
import { ChangeList } from "./change-list.tsx";
import { LastRestore } from "./last-restore.tsx";
import { useCheckpoints } from "./turn-changes.tsx";

/** `?turn=` narrows the changes to one turn. */
export function ChatChanges({ chatId }: { chatId: string }): ReactNode {
  const [params, setParams] = useSearchParams();
  const turnId = params.get("turn") ?? "";
  const checkpoints = useCheckpoints(chatId);
  const fetchChanges = (path?: string): Promise<Changes> =>
    turnId
      ? unwrap(api.turns[":id"].changes.$get({ param: { id: turnId }, query: { path } }))
      : unwrap(api.chats[":id"].changes.$get({ param: { id: chatId }, query: { path } }));
  const { data, error, refetch } = useQuery({
    queryKey: ["changes", chatId, turnId, checkpoints.at(-1)?.turnId],
    queryFn: () => fetchChanges(),
    staleTime: 0,
  });
  const choices = checkpoints.map(({ turnId, prompt }, index) => ({
    value: turnId,
    label: `${index + 1}. ${shorten(prompt, limits.derivedTitleChars) || "A turn that the agent started"}`,
  }));
  const problem = checkpoints.findLast((each) => each.problem)?.problem;
  const uncertain = data?.files.filter((file) => file.uncertain).map(({ path }) => path) ?? [];
  return (
    <div className="space-y-3">
      <LastRestore chatId={chatId} />
      {choices.length > 0 && (
        <Select
          label="Turn"
          choices={[{ value: "", label: "All turns together" }, ...choices]}
          value={turnId}
          onChange={(turn) => setParams(turn ? { turn } : {}, { replace: true })}
        />
      )}
      {problem && !turnId && <Notice tone="warn" detail="Some turns have no checkpoint." remedy={problem} />}
      {uncertain.length > 0 && (
        <Notice
          tone="warn"
          detail={`These may be someone else’s changes: ${nameSome(uncertain)}.`}
          remedy="They were made while a turn was at work, and it cannot be told by whom."
        />
      )}
      {error && <ErrorNotice error={error} retry={refetch} />}
      {data?.files.length === 0 && (
        <Empty icon={FileDiff} title="No file changed">
          What a turn’s tools change in the chat’s folder is shown here once the turn has ended.
        </Empty>
      )}
      {data && data.files.length > 0 && <ChangeList key={turnId} changes={data} fetchOne={fetchChanges} />}
    </div>
  );
}
