/** How a tool call ended that did not fail, but was kept from running or from finishing. */
export interface CallEnding {
  word: "Stopped" | "Declined";
  /** The rule or the user's reason, for people. It may be empty. */
  cause: string;
  /** What a command printed before it was stopped. */
  printed: string;
}

/** Each runtime tells its model in words of its own, and those words are all that a transcript holds. */
const stops = [
  /^The user stopped the command\.\n?(?<printed>.*)/s,
  /^The user stopped the turn before this call ran\./,
  /^The user doesn't want to (proceed with this tool use|take this action)/,
  /^(Exit code \d+\n)?\[Request interrupted by user[^\]]*\]\n?(?<printed>.*)/s,
  /^(Wall time: .*\n)?aborted by user( after .*)?$/,
  /^\[Operation Cancelled\]/,
  /^((?<printed>.*)\n\n)?(Command aborted|<shell_metadata>\nUser aborted the command\n<\/shell_metadata>)$/s,
  /^Tool execution aborted$/,
];

const refusals: [pattern: RegExp, cause: string][] = [
  [/^The user did not (?:allow this call|approve the plan)\.(?: Their reason: (.*))?$/s, "$1"],
  [/^\[Operation Cancelled\] Reason: User denied execution\.$/, ""],
  [
    /^(?:Error: )?The user rejected permission to use this specific tool call(?: with the following feedback: (.*)|\..*)$/s,
    "$1",
  ],
  [/^The user declined(?:\.|: (.*))$/s, "$1"],
  [/^The user doesn't want to proceed .*? the user said:\s*(.*)$/s, "$1"],
  [/^The user's rule (.*? denies (?:this call|access to .*?))\. Do not seek .*$/s, "The rule $1."],
  [/^Plan mode allows no change, .*$/s, "Plan mode allows no change."],
  [/^This command cannot be checked against the user's rules\..*$/s, "It could not be checked against the rules."],
  [
    /^(?:File is .* by your permission settings|Permission to (?:use|read|edit) .* has been denied)\.$/s,
    "A rule denies it.",
  ],
  [/^(?:Script failed\n.*\n)?(?:\w+ failed: CreateProcess .*rejected by user.*|patch rejected by user)$/s, ""],
];

/** Reads the text of a result that is marked as an error. Returns null for a true failure. */
export function callEndingOf(result: string): CallEnding | null {
  const text = result
    .replace(/^<tool_use_error>(.*)<\/tool_use_error>$/s, "$1")
    .replace(/^PreToolUse:\S+ hook error: /, "");
  const refusal = refusals.find(([pattern]) => pattern.test(text));
  if (refusal) return { word: "Declined", cause: text.replace(...refusal), printed: "" };
  const stop = stops.map((pattern) => pattern.exec(text)).find(Boolean);
  return stop ? { word: "Stopped", cause: "", printed: stop.groups?.printed ?? "" } : null;
}
