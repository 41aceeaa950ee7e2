/**
 * A leading slash means the project's folder, as on GitHub. The result is null for an address that has a scheme or a
 * host, or leads out of the project.
 */
export function resolvePath(from: string, href: string): string | null {
  if (/^\s*([a-z][a-z\d+.-]*:|[/\\]{2})/i.test(href)) return null;
  const named = decode(href.replace(/[?#].*/s, ""));
  if (named === "") return from;
  const steps = named.startsWith("/") ? [] : from.split("/").slice(0, -1);
  for (const step of named.split("/")) {
    if (step === "..") {
      if (steps.pop() === undefined) return null;
    } else if (step !== "" && step !== ".") steps.push(step);
  }
  return steps.join("/");
}

/** The fragment is normalised so that it can be compared with `slugOf`. */
export function fragmentOf(href: string): string {
  return slugOf(decode(/#(.*)/s.exec(href)?.[1] ?? ""));
}

/** Slugs follow GitHub's rules, so that existing links to headings work. */
export function slugOf(heading: string): string {
  return heading
    .trim()
    .toLowerCase()
    .replace(/[^\p{L}\p{M}\p{N} _-]/gu, "")
    .replaceAll(" ", "-");
}

/** A file may have a bare percent sign in its name. */
function decode(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}
