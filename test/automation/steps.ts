import { expect } from "vitest";

/** A schedule that will not come true while a test runs. */
export const leapDay = "0 0 29 2 *";

export const addTrigger = (t, project, settings = {}) =>
  t.post(`/api/projects/${project.id}/triggers`, { name: "Nightly", prompt: "Check the build", ...settings });

/** Oldest first. */
export const runsOf = async (t, trigger) => (await t.get(`/api/triggers/${trigger.id}/runs?limit=200`)).items.reverse();

export const statusesOf = (t, trigger) =>
  expect.poll(async () => (await runsOf(t, trigger)).map(({ status }) => status));

/** Gives the run's turn once it has ended. */
export async function runNow(t, trigger) {
  return t.ended({ id: (await t.post(`/api/triggers/${trigger.id}/runs`)).turnId });
}

export const isCurators = ({ prompt }) => prompt?.includes("You are the curator");

/** Runs the curator, and gives its state once it has finished. */
export async function curate(t, project) {
  await t.post(`/api/projects/${project.id}/curator/runs`);
  await expect.poll(async () => (await t.get(`/api/projects/${project.id}/curator`)).running).toBe(false);
  return t.get(`/api/projects/${project.id}/curator`);
}

export const faultsOf = (t) => t.logs.filter(({ err }) => err);
