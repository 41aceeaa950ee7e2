/**
 * Returns the way from a folder to a path inside it: "" for the folder itself, and null for a path outside. Both are
 * absolute. Only their text is compared, so where a link could lead elsewhere, resolve it first.
 */
export function pathInside(path: string, folder: string): string | null {
  if (!path.startsWith("/") || !folder.startsWith("/")) return null;
  const [steps, start] = [stepsOf(path), stepsOf(folder)];
  return start.every((step, at) => steps[at] === step) ? steps.slice(start.length).join("/") : null;
}

/** A folder counts as inside itself. */
export function isInside(path: string, folder: string): boolean {
  return pathInside(path, folder) !== null;
}

/** Gives one text for all spellings that name the same file on a disk that ignores case and Unicode form. */
export function foldSpelling(path: string): string {
  // The way through capitals also joins letters that share one, as "ſ" and "s".
  return path.normalize("NFD").toLowerCase().toUpperCase().toLowerCase().replaceAll("ς", "σ").normalize("NFC");
}

/** This is `isInside` for a check that forbids, which no other spelling may pass. */
export function mayBeInside(path: string, folder: string): boolean {
  return isInside(foldSpelling(path), foldSpelling(folder));
}

function stepsOf(path: string): string[] {
  const steps: string[] = [];
  for (const step of path.split("/")) {
    if (step === "..") steps.pop();
    else if (step !== "" && step !== ".") steps.push(step);
  }
  return steps;
}
