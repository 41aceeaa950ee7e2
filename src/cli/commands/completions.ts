import { Argument, type Command } from "commander";
import { candidatesFor } from "../completion.ts";
import { print } from "../output.ts";

/** Each asks the program itself at every Tab, so a script that was saved long ago still knows today's commands. */
const scripts = {
  bash: `_throughline() {
  local word rest typed="\${COMP_WORDS[COMP_CWORD]}" before=("\${COMP_WORDS[@]:1:COMP_CWORD-1}")
  [[ $typed == = ]] && typed=
  COMPREPLY=()
  while IFS=$'\\t' read -r word rest; do
    COMPREPLY+=("$word")
  done < <(throughline completions bash -- "\${before[@]}" "$typed" 2>/dev/null)
}
complete -o default -F _throughline throughline`,

  zsh: `#compdef throughline
_throughline() {
  local -a found=(\${(f)"$(throughline completions zsh -- "\${(@)words[2,CURRENT]}" 2>/dev/null)"})
  found=(\${found/$'\\t'/:})
  if (( $#found )); then _describe throughline found; else _files; fi
}
if [[ $funcstack[1] == _throughline ]]; then _throughline; else compdef _throughline throughline; fi`,

  fish: `function __throughline
    set -l typed (commandline -ct)
    set -l found (throughline completions fish -- (commandline -opc)[2..-1] "$typed" 2>/dev/null)
    if set -q found[1]
        printf '%s\\n' $found
    else
        __fish_complete_path "$typed"
    end
end
complete -c throughline -f -a '(__throughline)'`,
};

export function addCompletionsCommand(program: Command): void {
  program
    .command("completions")
    .description("print the script that makes Tab complete commands and options")
    .addArgument(new Argument("<shell>", "the shell to print it for").choices(Object.keys(scripts)))
    .argument("[words...]", "a command line to complete, as the script passes it")
    .action((shell: keyof typeof scripts, words: string[]) => {
      if (words.length === 0) return print(scripts[shell]);
      for (const { word, description } of candidatesFor(program, words))
        print(description ? `${word}\t${description}` : word);
    });
}
