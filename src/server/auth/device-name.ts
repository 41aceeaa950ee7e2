/** The first that fits counts, since each browser also claims to be those after it. */
const browsers = { Edge: /Edg/, Firefox: /Firefox|FxiOS/, Chrome: /Chrom|CriOS/, Safari: /Safari/ };
const systems = { iPhone: /iPhone/, iPad: /iPad/, Android: /Android/, Mac: /Mac/, Windows: /Windows/, Linux: /Linux/ };

/** The name uses only words of our own, as in "Safari on iPhone". */
export function deviceNameOf(userAgent: string): string {
  const [browser = "A browser", system] = [browsers, systems].map(
    (known) => Object.entries(known).find(([, pattern]) => pattern.test(userAgent))?.[0],
  );
  return system ? `${browser} on ${system}` : browser;
}
