import type { ReactNode } from "react";
import { retirementIn } from "../../src/wording/models.ts";
import { useModels } from "../api/queries.ts";
import { Button } from "../ui/button.tsx";
import { formatModel } from "../ui/format.ts";
import { Notice } from "../ui/notice.tsx";

interface RetiredModelProps {
  model: string | null;
  switchTo: (model: string) => unknown;
}

/** It shows nothing for a model that is not retired. */
export default function RetiredModel({ model, switchTo }: RetiredModelProps): ReactNode {
  const { detail, successor } = retirementIn(useModels(), model) ?? {};
  if (!detail) return null;
  return (
    <Notice tone="warn" detail={detail} remedy="Choose another model, unless you use a gateway that still serves it.">
      {successor && <Button onClick={() => switchTo(successor)}>Switch to {formatModel(successor)}</Button>}
    </Notice>
  );
}
