import type { ReactNode } from "react";
import type { PlanLimit } from "../../src/chat/payer.ts";
import { warnOfLimits } from "../../src/wording/plan-limits.ts";
import { useNow } from "../ui/clock.ts";
import { Notice } from "../ui/notice.tsx";

export default function PlanNotice({ limits }: { limits: PlanLimit[] }): ReactNode {
  const warning = warnOfLimits(limits, useNow(60_000));
  return warning && <Notice tone="warn" detail={warning} remedy="You can go on with another account or provider." />;
}
