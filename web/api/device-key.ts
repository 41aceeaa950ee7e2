import { load, save } from "../app/storage.ts";

const NAME = "device key";

/**
 * A browser sends its cookie to every port of a host, but shows its storage to this origin alone. So the server takes
 * the cookie only along with the first key that came with it.
 */
export function deviceKey(): string {
  const key = load<string>(NAME) ?? crypto.getRandomValues(new Uint32Array(8)).join("-");
  if (load(NAME) === undefined) save(NAME, key);
  return key;
}
