import { useMutation } from "@tanstack/react-query";
import { ChevronDown } from "lucide-react";
import type { ReactNode } from "react";
import type { Continuation, Turn } from "../../src/chat/turn.ts";
import { api, unwrap } from "../api/client.ts";
import { noteChat } from "../api/live-lists.ts";
import { useModels } from "../api/queries.ts";
import { returnToDraft } from "../composer/draft.ts";
import { useFeedState } from "../feed/context.tsx";
import { isOpen } from "../feed/state.ts";
import { Button } from "../ui/button.tsx";
import { useNow } from "../ui/clock.ts";
import { formatModel, formatMoment } from "../ui/format.ts";
import { Menu, MenuChoices } from "../ui/menu.tsx";

/** Each goes on from where a limit ended the turn. */
export default function ContinueButtons({ turn, chatId }: { turn: Turn; chatId: string }): ReactNode {
  const { mutate, isPending } = useMutation({
    async mutationFn(json: Omit<Continuation, "turn">) {
      const request = { param: { id: chatId }, json: { ...json, turn: turn.id } };
      returnToDraft(chatId, await unwrap(api.chats[":id"].continue.$post(request)));
      // The chat's next prompt would otherwise meet the same limit.
      if (json.model)
        noteChat(await unwrap(api.chats[":id"].$patch({ param: { id: chatId }, json: { model: json.model } })));
    },
  });
  const resetsAt = turn.error?.resetsAt ?? "";
  const wait = Date.parse(resetsAt) > useNow(1000);
  const choices = useModels().flatMap(({ id, provider }) =>
    id === turn.model ? [] : { value: id, label: formatModel(id), hint: provider },
  );
  const goesOn = useFeedState(({ turns }) => Object.values(turns).some((each) => isOpen(each) && !each.held));
  if (goesOn) return null;
  const trigger = (
    <Button disabled={isPending}>
      Go on with another model <ChevronDown className="size-3.5" />
    </Button>
  );
  return (
    <>
      <Button disabled={isPending} onClick={() => mutate({ wait })}>
        {wait ? "Wait for the reset" : "Go on"}
      </Button>
      {wait && (
        <span className="order-last basis-full text-right text-xs text-muted">Resets {formatMoment(resetsAt)}</span>
      )}
      {choices.length > 0 && (
        <Menu trigger={trigger}>
          <MenuChoices
            title="Go on with"
            choices={choices}
            value={turn.model}
            onChange={(model) => mutate({ model })}
          />
        </Menu>
      )}
    </>
  );
}
