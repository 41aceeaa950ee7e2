import { useQuery } from "@tanstack/react-query";
import { GitBranch } from "lucide-react";
import type { ReactNode } from "react";
import { plural } from "../../src/wording/amounts.ts";
import { api, unwrap } from "../api/client.ts";
import { useChat } from "../api/queries.ts";
import { rewindOrOffer } from "../changes/rewind.ts";
import { useFeedState } from "../feed/context.tsx";
import { runningTurnOf } from "../feed/state.ts";
import { Button } from "../ui/button.tsx";
import { formatMoment } from "../ui/format.ts";
import { Menu, MenuChoices } from "../ui/menu.tsx";
import { showError } from "../ui/toasts.tsx";

export function BranchSwitcher({ chatId: id }: { chatId: string }): ReactNode {
  const runningTurnId = useFeedState((feed) => runningTurnOf(feed)?.id);
  // A terminal adds to its branch with no turn here.
  const chat = useChat(id).data;
  const followedAt = chat?.followed && chat.updatedAt + chat.followed.diverged;
  const { data: branches = [] } = useQuery({
    // A turn that starts or ends moves the tip of the current branch.
    queryKey: ["branches", id, runningTurnId, followedAt],
    queryFn: async () => (await unwrap(api.chats[":id"].branches.$get({ param: { id }, query: {} }))).items,
    placeholderData: (previous) => previous,
    staleTime: 0,
  });
  if (branches.every(({ current }) => current)) return null;

  const choices = branches.map(({ headEntry, lastPrompt, updatedAt }) => ({
    value: headEntry,
    label: lastPrompt || "A turn that the agent started",
    hint: formatMoment(updatedAt),
  }));
  const trigger = (
    <Button look="quiet" aria-label={plural(branches.length, "branch", "branches")} title="Switch branch">
      <GitBranch /> {branches.length}
    </Button>
  );
  return (
    <Menu trigger={trigger}>
      <MenuChoices
        title="Branches, by their last message"
        choices={choices}
        value={branches.find(({ current }) => current)?.headEntry ?? ""}
        onChange={(afterEntry) => rewindOrOffer(id, { afterEntry }).catch(showError)}
      />
    </Menu>
  );
}
