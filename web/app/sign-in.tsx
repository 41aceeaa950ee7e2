import { useMutation } from "@tanstack/react-query";
import { type ReactNode, useState } from "react";
import { signIn } from "../api/client.ts";
import { Button } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { ErrorNotice } from "../ui/notice.tsx";

export function SignIn(): ReactNode {
  const [token, setToken] = useState("");
  const { mutate, error, isPending } = useMutation({
    mutationFn: signIn,
    onSuccess: () => location.replace(location.pathname),
    // Shown in the form instead of a toast.
    onError: undefined,
  });
  return (
    <main className="grid h-dvh place-items-center overflow-y-auto p-6">
      <form
        className="w-full max-w-sm space-y-4"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(token.trim().replace(/^.*[?&]token=/, ""));
        }}
      >
        <img src="/icon.svg" alt="" className="size-10" />
        <h1 className="text-xl font-semibold">Sign in to Throughline</h1>
        <Field label="Token" hint="Paste the token, or the whole link, that the server printed when it started.">
          {(attributes) => (
            <input
              {...attributes}
              required
              type="password"
              autoComplete="current-password"
              value={token}
              onChange={(event) => setToken(event.target.value)}
            />
          )}
        </Field>
        {error && <ErrorNotice error={error} />}
        <Button type="submit" look="primary" disabled={isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}
