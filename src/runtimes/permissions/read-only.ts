import type { Argument } from "./shell.ts";

const grep =
  /^(--|-[rnilLwxcqsovhHIaEFPABCem\d]+|--(color(=\w+)?|recursive|line-number|ignore-case|count|files-with-matches|(include|exclude(-dir)?)(=.*)?))$/;

/** With these options, a program does not write, run another, follow links or read a list of files. */
const programs: Record<string, RegExp> = {
  "[": /^-[defsnz]$/,
  basename: /^$/,
  cat: /^-[nbAvET]+$/,
  cd: /^$/,
  cmp: /^-s$/,
  cut: /^-[bcdfs][^/]*$/,
  diff: /^-[uqwbBiNU\d]+$/,
  dirname: /^$/,
  du: /^(-[ashckmd\d]+|--max-depth=\d+)$/,
  echo: /^-/,
  egrep: grep,
  false: /^$/,
  file: /^-[bi]+$/,
  find: /^-(i?name|i?path|i?regex|type|m(ax|in)depth|size|m(time|min)|newer|empty|prune|print0?|not|o|or|a|and|\d+\w?)$/,
  grep,
  head: /^-[nc]?\d*$/,
  jq: /^(-[rcseSMj]+|--raw-output)$/,
  ls: /^(-[1lAahtrSRFdpGis]+|--color(=\w+)?)$/,
  nl: /^-ba$/,
  pwd: /^-P$/,
  readlink: /^-f$/,
  realpath: /^$/,
  rg: /^(--|-[nilwxcovuFPSsUNHIABCegtTm\d]+|--(files|hidden|no-ignore|no-heading|line-number|ignore-case|files-with-matches|count|(glob|type)(=.*)?))$/,
  sed: /^-n$/,
  sleep: /^$/,
  sort: /^-[nrufhVk\d,]+$/,
  stat: /^-c$/,
  tail: /^-[nc]?\d*$/,
  test: /^-[defsnz]$/,
  tr: /^-[dsc]+$/,
  tree: /^(-[adfFLIP\d]+|--(dirsfirst|gitignore|noreport))$/,
  true: /^$/,
  uniq: /^-[cdui]+$/,
  wc: /^-[lwcm]+$/,
  which: /^-a$/,
};

/** These version queries run nothing from the folder. */
const versionQuery = /^((node|npm|python3?|git|ruby|java) --version|node -v)$/;

/** Git takes any unique start of a long option, so only whole ones that are known to be safe will do. */
const gitOption =
  /^(--|-[psbuwLnU]?[\d,]*|-sb|-[rilSGE]|--(short|branch|porcelain|cached|staged|oneline|graph|all|decorate|patch|no-patch|no-color|no-merges|reverse|follow|stat|shortstat|numstat|name-only|name-status|check|others|exclude-standard|abbrev-ref|show-toplevel|(format|pretty|since|until|author|grep|max-count|unified|date)=(?!.*%G).*))$/s;

/** Tells whether a command surely changes nothing and starts no other program. Where it reads is another question. */
export function onlyReads([program, ...args]: readonly Argument[]): boolean {
  const texts = args.map(({ text }) => text);
  const options = texts.filter((text) => text.startsWith("-"));
  if (program?.kind !== "literal") return false;
  if (args.some(({ kind }) => kind === "computed")) return false;
  if (versionQuery.test([program.text, ...texts].join(" "))) return true;
  if (program.text === "git") return gitOnlyReads(texts);
  // These words of a filter would read the environment or other files.
  if (program.text === "jq" && texts.some((text) => /(?<![.\w])(env|ENV|import|include)\b/.test(text))) return false;
  // Any other script of sed's could write or run something, and uniq writes to its second file.
  if (program.text === "sed" && !(texts[0] === "-n" && /^\d+(,(\d+|\$))?p$/.test(texts[1] ?? ""))) return false;
  if (program.text === "uniq" && texts.length > options.length) return false;
  const allowed = Object.hasOwn(programs, program.text) ? programs[program.text] : undefined;
  return allowed !== undefined && options.every((option) => allowed.test(option));
}

function gitOnlyReads([subcommand = "", ...args]: string[]): boolean {
  if (subcommand === "--no-pager") return gitOnlyReads(args);
  if (subcommand === "-C") return gitOnlyReads(args.slice(1));
  if (/^(stash|worktree)$/.test(subcommand)) return args.join() === "list";
  // With a name, these subcommands would make or change something.
  if (/^(branch|remote|tag)$/.test(subcommand))
    return args.every((arg) => /^(-[arv]+|--show-current|--list)$/.test(arg));
  if (!/^(status|log|diff|show|blame|grep|ls-files|ls-tree|rev-parse|rev-list|merge-base)$/.test(subcommand))
    return false;
  return args.every((arg) => !arg.startsWith("-") || gitOption.test(arg));
}
