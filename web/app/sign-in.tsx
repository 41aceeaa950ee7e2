import { useMutation, useQuery } from "@tanstack/react-query";
import { type ReactNode, useEffect, useState } from "react";
import { signIn, signInMethods } from "../api/client.ts";
import { Button, buttonClass } from "../ui/button.tsx";
import { Field } from "../ui/form.tsx";
import { ErrorNotice, Notice } from "../ui/notice.tsx";
import { showToast } from "../ui/toasts.tsx";

/** The URL's fragment carries a pairing code or the result of an OpenID Connect sign-in. */
const arrival = new URLSearchParams(location.hash.slice(1));
if (arrival.has("pair") || arrival.has("sign-in")) history.replaceState(null, "", location.pathname);

// A link that is opened in a tab that already shows the app changes only the part after the #, and loads nothing.
addEventListener("hashchange", () => {
  if (location.hash.startsWith("#pair=")) location.reload();
});

const setbacks = new Map([
  [
    "refused",
    { detail: "That account is not allowed here.", remedy: "Ask for it to be added to signIn.allowedUsers." },
  ],
  ["failed", { detail: "The sign-in did not go through.", remedy: "Try again. The server’s log says why." }],
]);

const JUST_PAIRED = "just paired";

/** Signing in reloads the page, so the confirmation is shown after the reload. */
export function confirmPairing(): void {
  if (!sessionStorage.getItem(JUST_PAIRED)) return;
  sessionStorage.removeItem(JUST_PAIRED);
  showToast({ text: "This browser is paired, and stays signed in." });
}

export function SignIn(): ReactNode {
  const hasOpenId = useQuery({ queryKey: ["sign-in methods"], queryFn: signInMethods }).data?.openId;
  const setback = setbacks.get(arrival.get("sign-in") ?? "");
  const [token, setToken] = useState("");
  const { mutate, error, isPending } = useMutation({
    mutationFn: signIn,
    onSuccess: (_, proof) => {
      if ("code" in proof) sessionStorage.setItem(JUST_PAIRED, "yes");
      location.replace(location.pathname);
    },
    // The form shows the error, so no toast is needed.
    onError: undefined,
  });
  useEffect(() => {
    const code = arrival.get("pair");
    arrival.delete("pair");
    if (code) mutate({ code });
  }, [mutate]);
  return (
    <main className="grid h-dvh place-items-center overflow-y-auto p-6">
      <form
        className="w-full max-w-sm space-y-4"
        onSubmit={(event) => {
          event.preventDefault();
          mutate(proofIn(token.trim()));
        }}
      >
        <img src="/icon.svg" alt="" className="size-10" />
        <h1 className="text-xl font-semibold">Sign in to Throughline</h1>
        {setback && <Notice tone="bad" {...setback} />}
        {hasOpenId && (
          <a href="/sign-in/openid" className={`${buttonClass("primary")} w-full`}>
            Sign in with your account
          </a>
        )}
        <Field
          label="Token"
          hint="Paste the server’s token, or a sign-in link. At its start the server prints a link, and the command that makes another."
        >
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
        <Button type="submit" look={hasOpenId ? "outline" : "primary"} disabled={isPending}>
          Sign in
        </Button>
      </form>
    </main>
  );
}

/** An installed app may not share the browser's cookies, so a pairing's link can be pasted too. */
function proofIn(pasted: string): { token: string } | { code: string } {
  const [, code] = pasted.split("#pair=");
  return code ? { code } : { token: pasted.replace(/^.*[?&]token=/, "") };
}
