import type { ProviderConfig } from "../chat/config.ts";
import { serverAt } from "../chat/known-servers.ts";
import { Problem } from "../chat/problem.ts";
import { placeholder } from "../text/keys.ts";

// No message here quotes what was pasted, since it may be a key in the wrong field.

function unquoted(text: string): string {
  return text.replace(/[\u200b-\u200d\u2060\ufeff]/g, "").replace(/^[\s"'`‘’“”<]+|[\s"'`‘’“”>,;]+$/g, "");
}

/** Takes a key out of what comes with it from a web page, a header or a line of a shell's file. */
export function cleanKey(pasted: string): string {
  const leads = [
    /^(export\s+|set\s+|\$env:)/i,
    /^[A-Z][A-Z\d_]*(KEY|TOKEN)\s*[=:]/,
    /^api_?key["']?\s*[=:]/i,
    /^(authorization|x(-goog)?-api-key):/i,
    /^bearer(\s|$)/i,
  ];
  const key = leads.reduce((rest, lead) => unquoted(rest.replace(lead, "")), unquoted(pasted));
  const refusal = (detail: string, remedy = "Copy the key again from the provider, and paste only that."): Problem =>
    new Problem("invalid", detail, remedy);
  if (!key) throw refusal("The key is empty.");
  if (key === placeholder || /…|\.\.\.|\*\*\*|•/.test(key)) throw refusal("This is a key's hidden or shortened form.");
  // Whatever is saved as a key is redacted everywhere for good.
  if (/^https?:\/\//i.test(key)) throw refusal("This is a URL, and no key.");
  if (/^[$%]?\{?[A-Z][A-Z\d_]*_(KEY|TOKEN)[}%]?$/.test(key))
    throw refusal("This is a variable's name, and no key.", "Paste the variable's value.");
  if (/\s/.test(key)) throw refusal("The key has a space or a line break inside it.");
  if (/[^!-~]|["\\]/.test(key)) throw refusal("The key has a character that no key has.");
  if (/^sk-ant-o[ar]t/.test(key))
    throw refusal(
      "This is a Claude login's token, which Throughline never stores.",
      "Sign in with Claude Code on the server's machine, or paste an API key.",
    );
  return key;
}

/** Gives an API's base URL from its server's address or the URL of one of its endpoints. */
export function cleanBaseUrl(pasted: string, { kind, server }: Pick<ProviderConfig, "kind" | "server">): string {
  const text = unquoted(pasted).replace(/^(?=(localhost|127\.0\.0\.1|\[::1\])([:/]|$))/, "http://");
  if (!/^https?:\/\/\S+$/i.test(text) || !URL.canParse(text))
    throw new Problem("invalid", "This is no URL.", "Give one that starts with http:// or https://.");
  const { origin, pathname, username, password, search } = new URL(text);
  if (username || password || search)
    throw new Problem(
      "invalid",
      "The URL has a user, a password or a query.",
      "Leave it out, and give a key as the key.",
    );
  const path = pathname.replace(/\/+$/, "");
  const base = path.replace(/\/(chat\/completions|responses|models)$/, "");
  if (serverAt(origin) === "openrouter" && /^(\/api)?(\/v1)?$/.test(base)) return `${origin}/api/v1`;
  // An endpoint's URL says exactly where the API lies, also on a server that has no version in its paths.
  if (base !== path) return origin + base;
  const known = server ?? serverAt(origin);
  if (path === "" || (known === "ollama" && path === "/api")) return origin + (kind === "google" ? "/v1beta" : "/v1");
  return origin + path + (known && !/\/v\d\w*$/.test(path) ? "/v1" : "");
}
