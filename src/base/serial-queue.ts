/** Runs the jobs of each key in the order in which they came, never two at once. */
export class SerialQueue {
  private readonly lastJobs = new Map<string, Promise<void>>();

  run<T>(job: () => Promise<T>, key = ""): Promise<T> {
    const result = (this.lastJobs.get(key) ?? Promise.resolve()).then(job);
    const forget = (): void => {
      if (this.lastJobs.get(key) === settled) this.lastJobs.delete(key);
    };
    const settled = result.then(forget, forget);
    this.lastJobs.set(key, settled);
    return result;
  }
}
