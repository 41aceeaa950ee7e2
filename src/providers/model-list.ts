import { z } from "zod";
import { limits } from "../chat/limits.ts";
import { messageOf } from "../chat/problem.ts";
import { classifyApiError, detailOf, FailureError } from "../runtimes/failure.ts";

const Listing = z.object({ data: z.array(z.object({ id: z.string() })).nullable() });

/** Asks an OpenAI-compatible server for the names of its models. Rejects with a `FailureError`. */
export async function listModels(baseUrl: string, apiKey: string | undefined): Promise<string[]> {
  const response = await fetch(`${baseUrl.replace(/\/+$/, "")}/models`, {
    headers: apiKey ? { authorization: `Bearer ${apiKey}` } : {},
    signal: AbortSignal.timeout(limits.modelListMs),
  }).catch((error) => {
    throw new FailureError({ kind: "connection", detail: messageOf(error.cause ?? error) });
  });
  if (!response.ok) {
    const words = `${response.status} ${await response.text()}`;
    throw new FailureError({ kind: classifyApiError(response.status, words), detail: detailOf(words) });
  }
  const { data: listing } = Listing.safeParse(await response.json().catch(() => null));
  if (!listing) throw new FailureError({ kind: "other", detail: "Its answer is no list of models." });
  return (listing.data ?? []).slice(0, limits.listedModels).map(({ id }) => id);
}
