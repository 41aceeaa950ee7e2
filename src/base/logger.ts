/** A logger is never given a prompt, a reply or a key. */
export interface Logger {
  info(fields: object, message: string): void;
  error(fields: object, message: string): void;
}

export const silence: Logger = { info() {}, error() {} };
