/**
 * The path within the project that an address in the file `from` names. A leading slash is the project's folder, as on
 * GitHub. It is null for an address with a scheme or a host, and for one that leads out of the project.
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

/** The name of the heading after the #, in the form that `slugOf` gives. */
export function fragmentOf(href: string): string {
  return slugOf(decode(/#(.*)/s.exec(href)?.[1] ?? ""));
}

/** GitHub's name for a heading. */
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
