import { useMutation } from "@tanstack/react-query";
import { type ReactNode, type RefObject, useEffect, useRef } from "react";
import { useFeed } from "../feed/context.tsx";
import { Button } from "../ui/button.tsx";

/** This loads the previous page as the user nears it. Its key must be that page's cursor. */
export function Older({ viewport }: { viewport: RefObject<HTMLElement | null> }): ReactNode {
  const feed = useFeed();
  const button = useRef<HTMLButtonElement>(null);
  const { mutate: load, isPending } = useMutation({ mutationFn: () => feed.loadOlder() });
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
        Load earlier messages
      </Button>
    </div>
  );
}
