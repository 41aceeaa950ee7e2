import { Refusal } from "../format.ts";
import { unseal } from "../signatures.ts";
import { checkOpenaiEffort } from "../thinking-rules.ts";
import { checkLength, checkToolName } from "./protocol.ts";
import { reasoningIdBehind } from "./responses-output.ts";
import { type Item, isCall, isReference, isResult, type ResponsesRequest } from "./responses-request.ts";

const MAX_CALL_ID = 64;

/** `items` is the input with every reference that the store could resolve replaced by its item. */
export function checkResponses(request: ResponsesRequest, items: Item[]): void {
  checkOpenaiEffort(request.model, request.reasoning);
  if (request.previous_response_id) {
    throw new Refusal(`Previous response with id '${request.previous_response_id}' not found.`, {
      code: "previous_response_not_found",
    });
  }
  for (const [index, { name }] of (request.tools ?? []).entries()) {
    if (name !== undefined) checkToolName(name, `tools[${index}].name`);
  }
  for (const [index, item] of items.entries()) {
    if (isReference(item)) {
      const reason = request.store === false ? " Items are not persisted when `store` is set to false." : "";
      throw new Refusal(`Item with id '${item.id}' not found.${reason}`);
    }
    if (item.call_id) checkLength(item.call_id, MAX_CALL_ID, `input[${index}].call_id`);
    if (isCall(item)) checkToolName(item.name ?? "", `input[${index}].name`);
    if (item.type === "reasoning") checkReasoning(item, items[index + 1]);
    const reasoningId = reasoningIdBehind(item.id);
    if (reasoningId && items[index - 1]?.id !== reasoningId) {
      throw new Refusal(
        `Item '${item.id}' of type '${item.type ?? "message"}' was provided without its required 'reasoning' item: '${reasoningId}'.`,
      );
    }
  }
  checkPairs(items);
}

function checkReasoning({ id, encrypted_content }: Item, next: Item | undefined): void {
  if (!unseal("openai", encrypted_content ?? "")) {
    throw new Refusal(`The encrypted content for item ${id} could not be verified.`, {
      code: "invalid_encrypted_content",
    });
  }
  const isOutput = next && (isCall(next) || next.role === "assistant");
  // The AI SDK replays a function call without its item id, and the API accepts that.
  if (isOutput && (!id || !next.id || reasoningIdBehind(next.id) === id)) return;
  throw new Refusal(`Item '${id}' of type 'reasoning' was provided without its required following item.`);
}

function checkPairs(items: Item[]): void {
  const unanswered = new Set<Item["call_id"]>();
  for (const item of items) {
    const { call_id } = item;
    if (isCall(item)) unanswered.add(call_id);
    if (isResult(item) && !unanswered.delete(call_id)) {
      throw new Refusal(`No tool call found for function call output with call_id ${call_id}.`);
    }
  }
  if (unanswered.size > 0) throw new Refusal(`No tool output found for function call ${[...unanswered][0]}.`);
}
