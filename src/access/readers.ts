import { Problem } from "../chat/problem.ts";
import { type Keys, StreamRedactor } from "../text/keys.ts";

/**
 * Gives the same methods, with our keys redacted in all that they return, stream or throw. HTTP, MCP, the CLI and the
 * library all read through it, so it also covers prompts, imports, files and whatever was stored with a key in it.
 */
export function forReaders<Api extends object>(api: Api, keys: Keys): Api {
  // Only the owner is shown a project's MCP servers, and a form saves them back as it read them.
  const isSetting = (holder: object, name: string): boolean => name === "mcpServers" && "driveMode" in holder;
  const redact = <Value>(value: Value): Value => keys.redactAll(value, isSetting);
  const rethrow = (error: unknown): never => {
    if (!(error instanceof Problem) || keys.find(error.message).length === 0) throw error;
    throw new Problem(error.kind, keys.redact(error.detail), keys.redact(error.remedy));
  };

  function shown(result: unknown): unknown {
    if (result instanceof Promise) return result.then(redact, rethrow);
    if (typeof result !== "object" || result === null || !(Symbol.asyncIterator in result)) return redact(result);
    // A stream of events, whose steps are promises. A turn's stream also has the promise of its result.
    return new Proxy(result, {
      get(stream, name, proxy) {
        const member: unknown = Reflect.get(stream, name);
        if (typeof member !== "function") return shown(member);
        return (...args: unknown[]) => {
          const step: unknown = member.apply(stream, args);
          return step === stream ? proxy : shown(step);
        };
      },
    });
  }

  return new Proxy(api, {
    get(target, name) {
      const member: unknown = Reflect.get(target, name);
      if (typeof member === "function") return (...args: unknown[]) => shown(member.apply(target, args));
      return typeof member === "object" && member !== null ? forReaders(member, keys) : member;
    },
  });
}

/** Latin-1 gives each byte a character of its own, so all other bytes pass unchanged. */
export async function* redactingBytes(content: AsyncIterable<Uint8Array>, keys: Keys): AsyncGenerator<Uint8Array> {
  const redactor = new StreamRedactor(keys);
  for await (const chunk of content) yield Buffer.from(redactor.add(Buffer.from(chunk).toString("latin1")), "latin1");
  yield Buffer.from(redactor.flush(), "latin1");
}
