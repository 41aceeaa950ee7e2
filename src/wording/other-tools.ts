// Gemini CLI, opencode and pi have the same tools as we do, under other names. A chat keeps their calls as they were
// made, and whatever shows or counts a call reads it through this file.

type Input = Record<string, unknown>;

const theirNames = {
  Bash: ["run_shell_command", "bash"],
  Read: ["read_file", "read"],
  Write: ["write_file", "write"],
  Edit: ["replace", "edit", "multiedit"],
  Grep: ["grep_search", "search_file_content", "grep"],
  Glob: ["glob", "find"],
  LS: ["list_directory", "list", "ls", "read_many_files"],
  WebFetch: ["web_fetch", "webfetch"],
  WebSearch: ["google_web_search", "websearch"],
  Agent: ["invoke_agent", "task"],
  TodoWrite: ["write_todos", "todowrite"],
};
const ourNames = new Map(Object.entries(theirNames).flatMap(([ours, names]) => names.map((name) => [name, ours])));

/** Gives a call the name and the fields that it would have here. Any other call is returned as it is. */
export function asOurCall(call: { name: string; input: unknown }): { name: string; input: unknown } {
  const given: Input = Object(call.input);
  if (typeof given.patchText === "string" && /^(apply_)?patch$/.test(call.name))
    return { name: "apply_patch", input: { input: given.patchText } };
  const name = ourNames.get(call.name);
  return name ? { name, input: { ...given, ...fieldsOf(name, given) } } : call;
}

function fieldsOf(name: string, given: Input): Input {
  const file_path = given.file_path ?? given.filePath ?? given.absolute_path ?? given.path;
  const each = (list: unknown): Input[] => (Array.isArray(list) ? list.map(Object) : []);
  switch (name) {
    case "Read":
    case "Write":
      return { file_path };
    case "Edit": {
      const edits = [given, ...each(given.edits)];
      const side = (...fields: string[]): string =>
        edits
          .flatMap((edit) => fields.map((field) => edit[field]).filter((text) => typeof text === "string"))
          .join("\n…\n");
      const [old_string, new_string] = ["old", "new"].map((age) => side(`${age}_string`, `${age}String`, `${age}Text`));
      return {
        file_path,
        old_string,
        new_string,
        edits: undefined,
        replace_all: given.replaceAll ?? given.allow_multiple,
      };
    }
    case "Grep":
      return { path: given.path ?? given.dir_path, output_mode: "content" };
    case "WebFetch":
      return { url: given.url ?? given.prompt };
    case "Agent":
      return { description: given.description ?? given.agent_name };
    case "TodoWrite": {
      const todos = each(given.todos).filter(({ status }) => status !== "cancelled");
      return { todos: todos.map((todo) => ({ ...todo, content: todo.content ?? todo.description })) };
    }
    default:
      return {};
  }
}

/** Leaves out what these programs wrap around a tool's output for the model, and words an exit status as we do. */
export function asOurOutput(name: string, output: string): string {
  switch (name) {
    case "run_shell_command":
      return output
        .replace(/^<untrusted_context>\n(.*)\n<\/untrusted_context>$/s, "$1")
        .replace(/^(Command: .*?\nDirectory: [^\n]*\n)?Output: (\(empty\))?/s, "")
        .replace(
          /\n(Error: \(none\)|Exit Code: (0|\(none\))|Signal: \(none\)|(Background PIDs|Process Group PGID): .*)$/gm,
          "",
        )
        .replace(/\nExit Code: (\d+)$/, "\nExit code $1");
    case "bash":
      return output.replace(/\n{0,3}Command exited with code (\d+)$/, "\nExit code $1");
    case "read":
      return /^<(path|file)>/.test(output) ? output.replace(/^(\d+)[:|] ?/gm, "$1\t") : output;
    case "grep_search":
    case "search_file_content":
    case "grep":
      return asMatches(output);
    default:
      return output;
  }
}

/** Gemini CLI and opencode name a file once, above its matches. */
function asMatches(output: string): string {
  let file = "";
  const lines = output.split("\n").flatMap((line) => {
    const [, number, text] = /^(?:L| {2}Line )(\d+): ?(.*)$/.exec(line) ?? [];
    if (number) return `${file}:${number}:${text}`;
    const [, named, absolute] = /^File: (.+)$|^((?:\/|[A-Z]:\\).*):$/.exec(line) ?? [];
    file = named ?? absolute ?? file;
    return named || absolute || /^(---$|L\d+-)/.test(line) ? [] : line;
  });
  return lines.join("\n");
}
