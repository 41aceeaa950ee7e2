import type { Argument } from "./shell.ts";

const grep =
  /^(-[rnilLwxcqsovhHIEFPABCem\d]+|--(color(=\w+)?|recursive|line-number|ignore-case|(include|exclude(-dir)?)(=.*)?))$/;

/** The options with which each program neither writes, runs another, follows links, nor reads a list of files. */
const programs: Record<string, RegExp> = {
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
  find: /^-(i?name|i?path|i?regex|type|m(ax|in)depth|size|m(time|min)|newer|empty|prune|print0?|not|o|or|a|and|\d+\w?)$/,
  grep,
  head: /^-[nc]?\d*$/,
  ls: /^-[1lAahtrSRFdp]+$/,
  nl: /^-ba$/,
  pwd: /^-P$/,
  rg: /^(-[nilwxcovuFPSsUNHIABCegtTm\d]+|--(files|hidden|no-ignore|no-heading|line-number|ignore-case|files-with-matches|count|(glob|type)(=.*)?))$/,
  sed: /^-n$/,
  sort: /^-[nrufhVk\d,]+$/,
  stat: /^-c$/,
  tail: /^-[nc]?\d*$/,
  tr: /^-[dsc]+$/,
  true: /^$/,
  uniq: /^-[cdui]+$/,
  wc: /^-[lwcm]+$/,
  which: /^-a$/,
};

/** Git takes any unique start of a long option, so only whole ones that are known to be safe will do. */
const gitOption =
  /^(--|-[psbuwLnU]?[\d,]*|-sb|--(short|branch|porcelain|cached|staged|oneline|graph|all|decorate|patch|no-patch|no-color|no-merges|reverse|follow|stat|shortstat|numstat|name-only|name-status|check|others|exclude-standard|abbrev-ref|show-toplevel|(format|pretty|since|until|author|grep|max-count|unified|date)=(?!.*%G).*))$/s;

/** Whether a command surely changes nothing and starts no other program. Where it reads is another question. */
export function onlyReads([program, ...args]: readonly Argument[]): boolean {
  const texts = args.map(({ text }) => text);
  const options = texts.filter((text) => text.startsWith("-"));
  if (program?.kind !== "literal") return false;
  if (args.some(({ kind }) => kind === "computed")) return false;
  if (program.text === "git") return gitOnlyReads(texts[0] === "--no-pager" ? texts.slice(1) : texts);
  // Any other script of sed's could write or run something, and uniq writes to its second file.
  if (program.text === "sed" && !(texts[0] === "-n" && /^\d+(,(\d+|\$))?p$/.test(texts[1] ?? ""))) return false;
  if (program.text === "uniq" && texts.length > options.length) return false;
  const allowed = Object.hasOwn(programs, program.text) ? programs[program.text] : undefined;
  return allowed !== undefined && options.every((option) => allowed.test(option));
}

function gitOnlyReads([subcommand = "", ...args]: string[]): boolean {
  // With a name, these two would make or change something.
  if (/^(branch|remote)$/.test(subcommand)) return args.every((arg) => /^(-[arv]+|--show-current)$/.test(arg));
  if (!/^(status|log|diff|show|blame|ls-files|rev-parse)$/.test(subcommand)) return false;
  return args.every((arg) => !arg.startsWith("-") || gitOption.test(arg));
}
