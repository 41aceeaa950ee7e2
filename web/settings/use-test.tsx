import { useMutation } from "@tanstack/react-query";
import type { ReactNode } from "react";
import type { TestResult } from "../../src/chat/provider-settings.ts";
import { Button } from "../ui/button.tsx";
import { Notice, Spinner } from "../ui/notice.tsx";
import { refreshProviders } from "./key-field.tsx";

/** Gives the button that tests an account or a provider, and what the last test found. */
export function useTest(
  name: string,
  run: () => Promise<TestResult>,
): { button: ReactNode; outcome: ReactNode; reset: () => void } {
  const { mutate, isPending, data, reset } = useMutation({ mutationFn: run, onSuccess: refreshProviders });
  const button = (
    <Button aria-label={`Test ${name}`} aria-disabled={isPending} onClick={() => isPending || mutate()}>
      {isPending && <Spinner label="Testing" />} Test
    </Button>
  );
  const outcome = data?.problem ? (
    <Notice tone="bad" {...data.problem} />
  ) : (
    data && <p role="status">It works: {data.model} answered.</p>
  );
  return { button, outcome, reset };
}
