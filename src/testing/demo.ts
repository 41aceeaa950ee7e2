import { firstCodePoints, promptsIn } from "./conversation.ts";
import type { DetailedReply, RecordedRequest, Script } from "./types.ts";

const NOTICE = "**This is a scripted demo.** No model is involved.";
const CHUNK_DELAY_MS = 3;
const SLOW_CHUNK_DELAY_MS = 120;
const SLOW_LINES = 40;
const QUOTED_CODE_POINTS = 120;
const OUTPUT_CODE_POINTS = 2000;

const THINGS_TO_TRY = `Things to try:

- \`run ls\` runs a real command
- \`think\` shows thinking
- \`ask\` asks you a question
- \`slow\` streams a long reply, so you can try Stop`;

const QUESTION = {
  question: "Which would you like to try next?",
  header: "Next",
  multiSelect: false,
  options: [
    { label: "Run a command", description: "Send `run ls` to see a tool call." },
    { label: "Stop a reply", description: "Send `slow`, then press Stop." },
  ],
};

/** The Claude binary writes these into user messages. Nobody typed them. */
const RUNTIME_NOTE = /^(\[Request interrupted|<local-command-|<command-name>)/;

export const demoScript: Script = (request) => ({ chunkDelayMs: CHUNK_DELAY_MS, ...demoReply(request) });

function demoReply(request: RecordedRequest): DetailedReply {
  if (request.toolResults.length > 0) return { text: paragraphs(NOTICE, ...request.toolResults.map(report)) };
  const command = /^run\s+(.+)/is.exec(request.prompt)?.[1];
  if (command) return callTool(request, "Bash", { command, description: "Run the command from the prompt" });
  switch (request.prompt.toLowerCase()) {
    case "ask":
      return callTool(request, "AskUserQuestion", { questions: [QUESTION] });
    case "think":
      return { thinking: "This thinking is scripted too. A model would plan its answer here.", text: echo(request) };
    case "slow":
      return { text: paragraphs(NOTICE, slowLines()), chunkDelayMs: SLOW_CHUNK_DELAY_MS };
    default:
      return { text: echo(request) };
  }
}

function echo(request: RecordedRequest): string {
  const earlier = promptsIn(request.messages)
    .slice(0, -1)
    .filter((prompt) => !RUNTIME_NOTE.test(prompt));
  const [first] = earlier;
  const count = `I was sent ${earlier.length} earlier ${earlier.length === 1 ? "prompt" : "prompts"}`;
  const continuity =
    first === undefined ? `${count}: this is the first.` : `${count}. The first was:\n\n${quote(first)}`;
  return paragraphs(NOTICE, "You said:", quote(request.prompt), continuity, THINGS_TO_TRY);
}

function callTool(request: RecordedRequest, wanted: string, input: unknown): DetailedReply {
  const name = request.tools.find((tool) => tool.toLowerCase() === wanted.toLowerCase());
  if (!name) return { text: paragraphs(NOTICE, `This chat does not offer the ${wanted} tool.`, THINGS_TO_TRY) };
  return { text: paragraphs(NOTICE, `The script calls the real ${name} tool.`), toolCalls: [{ name, input }] };
}

function report({ text, isError }: RecordedRequest["toolResults"][number]): string {
  const output = shorten(text.replace(/<system-reminder>.*?<\/system-reminder>/gs, "").trim(), OUTPUT_CODE_POINTS);
  // The fence must be longer than any run of backticks in the output.
  const fence = "`".repeat(Math.max(2, ...(output.match(/`+/g) ?? []).map((run) => run.length)) + 1);
  return paragraphs(isError ? "The tool failed:" : "The tool returned:", `${fence}\n${output}\n${fence}`);
}

function slowLines(): string {
  return Array.from({ length: SLOW_LINES }, (_, index) => `${index + 1}. Still going. Press Stop at any time.`).join(
    "\n",
  );
}

function quote(text: string): string {
  return `> ${shorten(text.replace(/\s+/g, " "), QUOTED_CODE_POINTS)}`;
}

function shorten(text: string, codePoints: number): string {
  const start = firstCodePoints(text, codePoints);
  return start === text ? text : `${start}…`;
}

function paragraphs(...texts: string[]): string {
  return texts.join("\n\n");
}
