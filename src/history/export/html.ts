import MarkdownIt from "markdown-it";
import { firstTextOf, oneLine, shorten } from "../../base/text.ts";
import { isImage } from "../../continuity/targets.ts";
import type { Readable } from "./readable.ts";
import { type Part, type Passage, passagesOf, timeOf } from "./reading-order.ts";

/** Raw HTML is escaped, and an image in a reply stays a link, since showing it would tell its server. */
const markdown = new MarkdownIt({ html: false }).disable("image");
const { escapeHtml } = markdown.utils;

const style = `
:root { color-scheme: light dark; --soft: light-dark(#f3f2ef, #26262a); --line: light-dark(#dddbd6, #3d3d42); }
body { max-width: 48rem; margin: 2rem auto; padding: 0 1rem; font: 16px/1.6 system-ui, sans-serif; overflow-wrap: anywhere; }
section { margin: 1.5rem 0; }
section > h2, summary, .notice { color: light-dark(#5c5a55, #aeaca6); font-size: 0.85rem; }
section > h2 { margin: 0; } time { font-weight: normal; }
.user { padding: 0.75rem 1rem; border-radius: 0.75rem; background: var(--soft); }
.plain { margin: 0.25rem 0; white-space: pre-wrap; }
details { margin: 0.5rem 0; padding: 0.3rem 0.75rem; border: 1px solid var(--line); border-radius: 0.5rem; }
summary { cursor: pointer; } .error > summary { color: light-dark(#b42318, #ff9c92); }
pre { padding: 0.75rem; border-radius: 0.5rem; background: var(--soft); white-space: pre-wrap; }
pre, code { font: 0.85rem/1.5 ui-monospace, monospace; } img { max-width: 100%; }
table { border-collapse: collapse; } th, td { padding: 0.25rem 0.75rem; border: 1px solid var(--line); }
`;

/** Yields one page that loads nothing and runs nothing. */
export async function* exportHtml(chat: Readable): AsyncGenerator<string> {
  const title = escapeHtml(chat.title);
  yield `<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>${title}</title>
<style>${style}</style>
<main>
<h1>${title}</h1>
`;
  for (const passage of passagesOf(chat.messages)) {
    const time = `<time datetime="${escapeHtml(passage.createdAt)}">${escapeHtml(timeOf(passage))}</time>`;
    yield `<section class="${passage.role}">\n<h2>${escapeHtml(passage.speaker)} ${time}</h2>\n`;
    for (const part of passage.parts) yield* htmlOf(part, passage.role, chat);
    yield "</section>\n";
  }
  yield "</main>\n</html>\n";
}

async function* htmlOf(part: Part, role: Passage["role"], chat: Readable): AsyncGenerator<string> {
  if (part.type === "text") {
    if (role === "assistant" || role === "summary") yield markdown.render(part.text);
    else
      yield role === "context"
        ? folded(gistOf(part.text), part.text)
        : `<p class="plain">${escapeHtml(part.text)}</p>\n`;
  } else if (part.type === "thinking") yield folded("Thinking", part.text);
  else if (part.type === "file") {
    const [name, url] = [escapeHtml(part.name ?? part.mediaType), await chat.dataUrlOf(part)];
    yield isImage(part)
      ? `<img alt="${name}" src="${url}">\n`
      : `<p><a download="${name}" href="${url}">${name}</a></p>\n`;
  } else {
    const { call, subagent, result } = part;
    const gist = firstTextOf(call?.input);
    const heading = `<b>${escapeHtml(call?.name ?? "Result")}</b> ${escapeHtml(gistOf(gist))}`;
    yield result?.isError
      ? `<details class="error"><summary>${heading} (failed)</summary>\n`
      : `<details><summary>${heading}</summary>\n`;
    if (call) yield `<pre>${escapeHtml(JSON.stringify(call.input ?? {}, null, 2))}</pre>\n`;
    for (const inner of subagent) yield* htmlOf(inner, "assistant", chat);
    for (const block of result?.content ?? []) {
      if (block.type === "text") yield `<pre>${escapeHtml(block.text)}</pre>\n`;
      else yield* htmlOf(block, role, chat);
    }
    yield "</details>\n";
  }
}

function folded(heading: string, text: string): string {
  return `<details><summary>${escapeHtml(heading)}</summary><p class="plain">${escapeHtml(text)}</p></details>\n`;
}

function gistOf(text: string): string {
  return oneLine(shorten(text, 80));
}
