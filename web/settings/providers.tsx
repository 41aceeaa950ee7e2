import type { ReactNode } from "react";
import { useStatus } from "../api/queries.ts";
import { Notice } from "../ui/notice.tsx";

/** The user learns that a provider cannot answer before sending to it. */
export function ProviderProblem({ model }: { model: string }): ReactNode {
  const providers = useStatus().data?.providers;
  const [name] = model.split("/");
  const removed = { detail: `Provider '${name}' was removed.`, remedy: "Choose another model, or add it in Settings." };
  const { problem } = providers?.find((each) => each.name === name) ?? { problem: providers && removed };
  return problem && <Notice tone="warn" {...problem} />;
}
