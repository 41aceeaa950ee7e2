import type { LanguageInput } from "shiki/core";

interface Grammar {
  name: string;
  aliases: string[];
  load: LanguageInput;
}

/** Only common languages are listed, because each grammar adds a file to the build. Each loads on first use. */
const grammars: Grammar[] = [
  { name: "c", aliases: ["h"], load: () => import("@shikijs/langs/c") },
  { name: "cpp", aliases: ["c++", "cc", "hpp"], load: () => import("@shikijs/langs/cpp") },
  { name: "csharp", aliases: ["cs", "c#"], load: () => import("@shikijs/langs/csharp") },
  { name: "css", aliases: ["scss"], load: () => import("@shikijs/langs/css") },
  { name: "diff", aliases: ["patch"], load: () => import("@shikijs/langs/diff") },
  { name: "docker", aliases: ["dockerfile"], load: () => import("@shikijs/langs/docker") },
  { name: "elixir", aliases: ["ex", "exs"], load: () => import("@shikijs/langs/elixir") },
  { name: "go", aliases: ["golang"], load: () => import("@shikijs/langs/go") },
  { name: "html", aliases: ["vue", "svelte"], load: () => import("@shikijs/langs/html") },
  { name: "java", aliases: [], load: () => import("@shikijs/langs/java") },
  { name: "json", aliases: ["jsonc", "jsonl"], load: () => import("@shikijs/langs/json") },
  { name: "kotlin", aliases: ["kt", "kts"], load: () => import("@shikijs/langs/kotlin") },
  { name: "lua", aliases: [], load: () => import("@shikijs/langs/lua") },
  { name: "make", aliases: ["makefile"], load: () => import("@shikijs/langs/make") },
  { name: "markdown", aliases: ["md", "mdx"], load: () => import("@shikijs/langs/markdown") },
  { name: "php", aliases: [], load: () => import("@shikijs/langs/php") },
  { name: "python", aliases: ["py"], load: () => import("@shikijs/langs/python") },
  { name: "ruby", aliases: ["rb"], load: () => import("@shikijs/langs/ruby") },
  { name: "rust", aliases: ["rs"], load: () => import("@shikijs/langs/rust") },
  { name: "shellscript", aliases: ["sh", "bash", "zsh", "shell"], load: () => import("@shikijs/langs/shellscript") },
  { name: "sql", aliases: [], load: () => import("@shikijs/langs/sql") },
  { name: "swift", aliases: [], load: () => import("@shikijs/langs/swift") },
  { name: "toml", aliases: [], load: () => import("@shikijs/langs/toml") },
  { name: "tsx", aliases: ["jsx", "js", "javascript", "mjs", "cjs"], load: () => import("@shikijs/langs/tsx") },
  { name: "typescript", aliases: ["ts", "mts", "cts"], load: () => import("@shikijs/langs/typescript") },
  { name: "xml", aliases: ["svg"], load: () => import("@shikijs/langs/xml") },
  { name: "yaml", aliases: ["yml"], load: () => import("@shikijs/langs/yaml") },
  { name: "zig", aliases: [], load: () => import("@shikijs/langs/zig") },
];

export function grammarOf(language: string): Grammar | undefined {
  const wanted = language.toLowerCase();
  return grammars.find(({ name, aliases }) => name === wanted || aliases.includes(wanted));
}
