import { createContext, type RefObject, useCallback, useEffect, useLayoutEffect, useRef, useState } from "react";

/** Scroll positions are fractions of a pixel, and a finger stops a little short. */
const NEAR_END_PX = 24;

/** A scroll that a gesture began may go on this long after it. */
const GESTURE_MS = 1000;
const GESTURES = ["wheel", "touchmove", "keydown", "pointerdown"];

/** An element sends this before it scrolls itself into view, so that the view stops following. */
export const REVEAL_EVENT = "reveal";

/** This tells whether the user is at the end, and renders nothing when that changes. */
export const Position = createContext<RefObject<{ isFollowing: boolean }>>({ current: { isFollowing: true } });

interface Scrolling {
  position: RefObject<{ isFollowing: boolean }>;
  viewport: RefObject<HTMLDivElement | null>;
  isFollowing: boolean;
  follow: () => void;
}

/**
 * The view follows new content only while the user is at the end. When `firstKey` changes, older content was added on
 * top, and the reading position is preserved. The end of an excerpt is not the chat's, so it is never followed.
 */
export function useScrolling(firstKey: string | undefined, isExcerpt: boolean): Scrolling {
  const viewport = useRef<HTMLDivElement>(null);
  const last = useRef({ top: 0, height: 0, isFollowing: true, isExcerpt });
  const [isFollowing, setFollowing] = useState(true);

  const scrollTo = useCallback((top: number): void => {
    const box = viewport.current;
    if (!box) return;
    box.scrollTop = top;
    Object.assign(last.current, { top: box.scrollTop, height: box.scrollHeight });
  }, []);

  const follow = useCallback((): void => {
    last.current.isFollowing = true;
    setFollowing(true);
    scrollTo(viewport.current?.scrollHeight ?? 0);
  }, [scrollTo]);

  useEffect(() => {
    const box = viewport.current;
    if (!box) return;
    let gestureAt = Number.NEGATIVE_INFINITY;
    const noteGesture = (): void => {
      gestureAt = performance.now();
    };
    const judge = (): void => {
      const state = last.current;
      const toEnd = box.scrollHeight - box.scrollTop - box.clientHeight;
      // A resize also moves the view, so only a move up without shrinking content comes from the user.
      const rose = box.scrollTop < state.top && box.scrollHeight >= state.height && toEnd > 1;
      // Content that is replaced can shrink and grow within one frame, which leaves the view a little higher.
      const isNudge = box.scrollHeight > state.height && state.top - box.scrollTop <= NEAR_END_PX;
      const wentUp = rose && (!isNudge || performance.now() - gestureAt < GESTURE_MS);
      const wentDown = box.scrollTop > state.top;
      if (wentUp || state.isExcerpt) state.isFollowing = false;
      else if (toEnd <= (wentDown ? NEAR_END_PX : 1)) state.isFollowing = true;
      Object.assign(state, { top: box.scrollTop, height: box.scrollHeight });
      setFollowing(state.isFollowing);
    };
    // Content that the user unfolds must not push its own start out of view.
    const hold = ({ target }: MouseEvent): void => {
      if (target instanceof Element && target.closest("[aria-expanded]:not([aria-haspopup])"))
        last.current.isFollowing = false;
    };
    const stop = (): void => {
      last.current.isFollowing = false;
    };
    const resizes = new ResizeObserver(() => {
      judge();
      if (last.current.isFollowing) follow();
    });
    for (const element of [box, ...box.children]) resizes.observe(element);
    box.addEventListener("scroll", judge, { passive: true });
    box.addEventListener("click", hold);
    box.addEventListener(REVEAL_EVENT, stop);
    for (const name of GESTURES) box.addEventListener(name, noteGesture, { passive: true });
    return () => {
      for (const name of GESTURES) box.removeEventListener(name, noteGesture);
      resizes.disconnect();
      box.removeEventListener("scroll", judge);
      box.removeEventListener("click", hold);
      box.removeEventListener(REVEAL_EVENT, stop);
    };
  }, [follow]);

  useLayoutEffect(() => {
    last.current.isExcerpt = isExcerpt;
  }, [isExcerpt]);

  // biome-ignore lint/correctness/useExhaustiveDependencies: it is the change of the key that matters.
  useLayoutEffect(() => {
    const { top, height, isFollowing } = last.current;
    const grown = viewport.current?.scrollHeight ?? 0;
    scrollTo(isFollowing ? grown : top + grown - height);
  }, [firstKey, scrollTo]);

  return { viewport, position: last, isFollowing, follow };
}
