import { expect, test } from "vitest";
import { nextRuns } from "./schedule.ts";

const runs = async (cron, timeZone, after, count) =>
  (await nextRuns({ cron, timeZone }, count, new Date(after))).map((time) => time.slice(5, 16));

test.each([
  [
    "a time that spring skips runs at the jump",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-03-27T00:00Z",
    ["03-27T01:30", "03-28T01:00", "03-29T00:30"],
  ],
  [
    "a time that autumn repeats runs once",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-10-30T00:00Z",
    ["10-30T00:30", "10-31T00:30", "11-01T01:30"],
  ],
  [
    "a start within the repeated hour does not run it again",
    "30 2 * * *",
    "Europe/Berlin",
    "2027-10-31T01:10Z",
    ["11-01T01:30"],
  ],
  [
    "a step over the hours loses none in spring",
    "0 */2 * * *",
    "America/New_York",
    "2027-03-14T04:00Z",
    ["03-14T05:00", "03-14T07:00", "03-14T08:00"],
  ],
  [
    "a step over the hours doubles none in autumn",
    "0 */2 * * *",
    "Europe/Berlin",
    "2027-10-30T21:00Z",
    ["10-30T22:00", "10-31T00:00", "10-31T03:00"],
  ],
  [
    "every hour means every real hour",
    "0 * * * *",
    "Europe/Berlin",
    "2027-10-30T23:30Z",
    ["10-31T00:00", "10-31T01:00", "10-31T02:00"],
  ],
  [
    "a jump that ends at midnight loses no run",
    "30 23 * * *",
    "America/Nuuk",
    "2027-03-27T02:00Z",
    ["03-28T01:00", "03-29T00:30"],
  ],
  [
    "a jump of half an hour loses none",
    "15 2 * * *",
    "Australia/Lord_Howe",
    "2027-10-02T00:00Z",
    ["10-02T15:30", "10-03T15:15"],
  ],
  [
    "weekdays are those of the zone",
    "0 1 * * MON",
    "Asia/Kolkata",
    "2027-01-01T00:00Z",
    ["01-03T19:30", "01-10T19:30"],
  ],
  ["a nickname is a schedule", "@daily", "UTC", "2027-01-01T00:00Z", ["01-02T00:00"]],
])("%s", async (_, cron, timeZone, after, expected) => {
  expect(await runs(cron, timeZone, after, expected.length)).toEqual(expected);
});

test.each([
  ["* * *", "UTC", "it needs five fields"],
  ["61 * * * *", "UTC", "61"],
  ["0 0 30 2 *", "UTC", "never comes true"],
  ["9:30 * * * *", "UTC", "colon"],
  ["@reboot", "UTC", "is not valid"],
  ["* * * * *", "Mars/Olympus", 'There is no time zone "Mars/Olympus"'],
])("%s in %s is refused with the cause", async (cron, timeZone, cause) => {
  await expect(nextRuns({ cron, timeZone }, 1)).rejects.toThrow(cause);
});
