import { useMutation } from "@tanstack/react-query";
import { type ReactNode, type RefObject, useEffect, useRef } from "react";
import { useFeed } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";

interface MoreProps {
  side: "earlier" | "later";
  viewport: RefObject<HTMLElement | null>;
}

/** This loads the next page on one side as the user nears it. Its key must change with each page. */
export function More({ side, viewport }: MoreProps): ReactNode {
  const feed = useFeed();
  const button = useRef<HTMLButtonElement>(null);
  const { mutate: load, isPending } = useMutation({
    mutationFn: () => (side === "earlier" ? feed.loadOlder() : feed.loadNewer()),
  });
  useEffect(() => {
    const nearness = new IntersectionObserver((entries) => entries.at(-1)?.isIntersecting && load(), {
      root: viewport.current,
      rootMargin: "100% 0px",
    });
    if (button.current) nearness.observe(button.current);
    return () => nearness.disconnect();
  }, [load, viewport]);
  return (
    <div className="flex justify-center pt-3">
      <Button ref={button} look="quiet" disabled={isPending} onClick={() => load()}>
        Load {side} messages
      </Button>
    </div>
  );
}
