/** Runs the jobs of each key in the order in which they came, never two at once. */
export class OneAtATime {
  private readonly lastJobs = new Map<string, Promise<unknown>>();

  run<T>(key: string, job: () => Promise<T>): Promise<T> {
    const result = (this.lastJobs.get(key) ?? Promise.resolve()).then(job);
    const settled = result.catch(() => {}).then(() => this.lastJobs.get(key) === settled && this.lastJobs.delete(key));
    this.lastJobs.set(key, settled);
    return result;
  }
}
