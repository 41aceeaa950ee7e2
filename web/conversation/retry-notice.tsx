import type { ReactNode } from "react";
import type { PendingRetry } from "../../src/chat/turn.ts";
import { describeCountdown } from "../../src/wording/retry.ts";
import { useNow } from "../ui/clock.ts";
import { Notice } from "../ui/notice.tsx";

export default function RetryNotice({ retry }: { retry: PendingRetry }): ReactNode {
  return <Notice tone="warn" detail={retry.cause} remedy={describeCountdown(retry, useNow(250))} />;
}
