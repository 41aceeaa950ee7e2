import { InvalidArgumentError, Option } from "commander";
import { limits } from "../chat/limits.ts";
import { describeRule, type NumberRule, readTypedNumber } from "../text/typed-number.ts";

/** Options and parsers that several commands share. */

export function permissionsOption(): Option {
  return new Option("--permissions <mode>", "when a tool asks first").choices(["ask", "acceptEdits", "plan", "allow"]);
}

export function onOrOff(value: string): boolean {
  if (value !== "on" && value !== "off") throw new InvalidArgumentError("Give on or off.");
  return value === "on";
}

function readNumber(value: string, rule: NumberRule): number {
  const reading = readTypedNumber(value, rule);
  if (reading.kind === "number") return reading.value;
  if (reading.kind === "ambiguous") throw new InvalidArgumentError(`${reading.message} Give one of those.`);
  throw new InvalidArgumentError(describeRule(rule));
}

export function integerFrom(least: number, most: number): (value: string) => number {
  return (value) => readNumber(value, { kind: "whole", least, most });
}

export function dollarAmount(value: string): number {
  return readNumber(value, { kind: "dollars" });
}

export function waitMinutes(value: string): number {
  return readNumber(value, { kind: "positive", most: limits.longestWaitMinutes });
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
