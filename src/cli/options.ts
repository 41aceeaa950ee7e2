import { InvalidArgumentError, Option } from "commander";

/** Options and parsers that several commands share. */

export function permissionsOption(): Option {
  return new Option("--permissions <mode>", "when a tool asks first").choices(["ask", "acceptEdits", "plan", "allow"]);
}

export function onOrOff(value: string): boolean {
  if (value !== "on" && value !== "off") throw new InvalidArgumentError("Give on or off.");
  return value === "on";
}

export function integerFrom(least: number, most: number): (value: string) => number {
  return (value) => {
    if (/^\d+$/.test(value) && Number(value) >= least && Number(value) <= most) return Number(value);
    throw new InvalidArgumentError(`Give a whole number from ${least} to ${most}.`);
  };
}

export function positiveNumber(value: string): number {
  if (/^\d*\.?\d+$/.test(value) && Number(value) > 0) return Number(value);
  throw new InvalidArgumentError("Give a number above zero, such as 2.5.");
}

export function repeatable(value: string, earlier: string[] = []): string[] {
  return [...earlier, value];
}

const defaultPort = 4747;

export function portOption(): Option {
  return new Option("--port <number>", "the port; 0 takes a free one")
    .argParser(integerFrom(0, 65_535))
    .default(defaultPort);
}
