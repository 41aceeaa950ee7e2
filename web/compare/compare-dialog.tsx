import { type ReactNode, useState } from "react";
import { navigate } from "wouter/use-browser-location";
import type { Chat } from "../../src/chat/chat.ts";
import type { Forecast } from "../../src/chat/forecast.ts";
import { limits } from "../../src/chat/limits.ts";
import { formatCost, plural } from "../../src/wording/amounts.ts";
import { describeChoice } from "../../src/wording/forecast.ts";
import { byProvider } from "../../src/wording/models.ts";
import { api, unwrap } from "../api/client.ts";
import { useModels } from "../api/queries.ts";
import { changeDraft, emptyDraft, useDraft } from "../composer/draft.ts";
import { useForecasts } from "../composer/forecast.ts";
import { Button } from "../ui/button.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Field, Form, SubmitButton } from "../ui/form.tsx";
import { formatModel } from "../ui/format.ts";
import { matchWords } from "../ui/search-list.tsx";

/** The prompt is the chat's draft, so nothing that is typed here is lost. */
export default function CompareDialog({ chat, onClose }: { chat: Chat; onClose: () => void }): ReactNode {
  const { text, files } = useDraft(chat.id);
  const [models, setModels] = useState([chat.model]);
  const [search, setSearch] = useState("");
  const matching = useModels().filter(
    ({ id, retirement }) => (search || !retirement) && matchWords(search, `${id} ${formatModel(id)}`),
  );
  const offered = byProvider(matching).flatMap(([, own]) => own.slice(0, limits.shownModels).map(({ id }) => id));
  const shown = [...new Set([chat.model, ...offered, ...models])].slice(0, limits.forecastModels);
  const forecasts = useForecasts(chat, shown).data ?? [];
  const toggle = (model: string): void =>
    setModels(models.includes(model) ? models.filter((each) => each !== model) : [...models, model]);

  async function submit(): Promise<void> {
    await unwrap(api.chats[":id"].compare.$post({ param: { id: chat.id }, header: {}, json: { text, models, files } }));
    changeDraft(chat.id, emptyDraft);
    navigate(`/chats/${chat.id}/compare`);
  }

  return (
    <Dialog title="Compare models" onClose={onClose}>
      <Form className="space-y-3" submit={submit}>
        <Field
          label="Prompt"
          name="text"
          hint={`Each model gets it${files.length > 0 ? `, with ${plural(files.length, "attachment")},` : ""} in a fork of this chat with its own copy of the files.`}
        >
          {(attributes) => (
            <textarea
              {...attributes}
              rows={3}
              value={text}
              onChange={({ target }) => changeDraft(chat.id, { text: target.value })}
            />
          )}
        </Field>
        <Field
          label={`Choose 2 to ${limits.comparedModels} models`}
          name="models"
          hint={`Chosen: ${models.map(formatModel).join(", ") || "none"}`}
        >
          {(attributes) => (
            <input
              {...attributes}
              type="search"
              placeholder="Find a model"
              value={search}
              onChange={({ target }) => setSearch(target.value)}
              onKeyDown={(event) => event.key === "Enter" && event.preventDefault()}
            />
          )}
        </Field>
        <ul aria-label="Models" className="card max-h-[28dvh] overflow-y-auto p-1">
          {shown.map((model) => {
            const forecast = forecasts.find((each) => each.model === model);
            const isChosen = models.includes(model);
            return (
              <li key={model}>
                <label title={model} className="flex min-h-8 items-center gap-2.5 rounded-md px-2 hover:bg-fill">
                  <input
                    type="checkbox"
                    className="size-4 shrink-0 accent-accent"
                    checked={isChosen}
                    disabled={!isChosen && models.length >= limits.comparedModels}
                    onChange={() => toggle(model)}
                  />
                  <span className="min-w-0 wrap-anywhere">
                    {formatModel(model)} <span className="text-xs text-muted">{model.split("/")[0]}</span>
                  </span>{" "}
                  <span className="ml-auto text-right text-xs text-muted">{forecast && describeChoice(forecast)}</span>
                </label>
              </li>
            );
          })}
        </ul>
        <p role="status" className="min-h-4 text-xs text-muted">
          {describeTotal(forecasts.filter(({ model }) => models.includes(model)))}
        </p>
        <div className="flex justify-end gap-2">
          <Button onClick={onClose}>Cancel</Button>
          <SubmitButton look="primary" disabled={models.length < 2 || !/\S/.test(text)}>
            Compare
          </SubmitButton>
        </div>
      </Form>
    </Dialog>
  );
}

function describeTotal(forecasts: Forecast[]): string {
  const billed = forecasts.filter(({ isOnPlan, costUsd }) => !isOnPlan && costUsd !== null);
  const unpriced = forecasts.filter(({ isOnPlan, costUsd }) => !isOnPlan && costUsd === null);
  const total = billed.reduce((sum, { costUsd }) => sum + (costUsd ?? 0), 0);
  return [
    billed.length > 0 && `Starting costs about ${formatCost(total)}. Replies and further steps add to that.`,
    unpriced.length > 0 && `No price is known for ${unpriced.map(({ model }) => formatModel(model)).join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}
