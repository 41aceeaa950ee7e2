// Compiling a grammar takes long enough to make typing stutter, so it happens off the main thread.
import { createCssVariablesTheme, createHighlighterCore, type ThemedToken } from "shiki/core";
import { createJavaScriptRegexEngine } from "shiki/engine/javascript";
import { grammarOf } from "./grammars.ts";

export interface HighlightJob {
  code: string;
  /** This is a language's name or a file's extension. */
  language: string;
}
export type Token = Pick<ThemedToken, "content" | "color" | "offset">;

const theme = createCssVariablesTheme({ name: "app" });
// The default engine is WebAssembly, which the content security policy refuses.
const highlighter = createHighlighterCore({
  themes: [theme],
  engine: createJavaScriptRegexEngine({ forgiving: true }),
});

async function tokenize({ code, language }: HighlightJob): Promise<Token[][] | null> {
  const grammar = grammarOf(language);
  if (!grammar) return null;
  const shiki = await highlighter;
  await shiki.loadLanguage(grammar.load);
  return shiki.codeToTokensBase(code, { lang: grammar.name, theme: "app" });
}

self.onmessage = async ({ data }: MessageEvent<HighlightJob>) => {
  // Code that cannot be coloured, as when its grammar does not load offline, stays plain.
  self.postMessage(await tokenize(data).catch(() => null));
};
