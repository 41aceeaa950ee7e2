import type { Permissions } from "./project.ts";

const narrowestFirst: Permissions[] = ["plan", "ask", "acceptEdits", "allow"];

export function isWider(a: Permissions, b: Permissions): boolean {
  return narrowestFirst.indexOf(a) > narrowestFirst.indexOf(b);
}

export function narrower(a: Permissions, b: Permissions): Permissions {
  return isWider(a, b) ? b : a;
}
