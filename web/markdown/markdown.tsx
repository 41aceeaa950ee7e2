import { Lexer, type MarkedToken, type Token, type Tokens } from "marked";
import { createElement, Fragment, memo, type ReactNode } from "react";
import { CopyButton } from "../ui/copy-button.tsx";
import { ScrollBox } from "../ui/scroll-box.tsx";
import { CodeBlock } from "./code-block.tsx";
import { Anchor, ImageLink } from "./links.tsx";

/** Marked only parses. Its tokens become React elements and never HTML, so no text can turn into markup. */
export const Markdown = memo(function Markdown({ text }: { text: string }): ReactNode {
  return <div className="prose">{inOrder(parse(text).map((token) => createElement(Block, { token })))}</div>;
});

function parse(text: string): Token[] {
  try {
    return Lexer.lex(text);
  } catch {
    // Thousands of nested quotes or lists overflow the parser's stack.
    return [{ type: "code", raw: text, text }];
  }
}

/** As a reply streams, only its last block is rendered again. */
const Block = memo(
  ({ token }: { token: Token }): ReactNode => render(token),
  (before, after) => before.token.raw === after.token.raw,
);

function render(anyToken: Token): ReactNode {
  const token = anyToken as MarkedToken;
  switch (token.type) {
    case "paragraph":
      return <p>{renderAll(token.tokens)}</p>;
    case "heading":
      // The page has the only heading of the first level.
      return createElement(`h${Math.min(token.depth + 1, 6)}`, null, renderAll(token.tokens));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return createElement(token.type, null, renderAll(token.tokens));
    case "br":
    case "hr":
      return createElement(token.type);
    case "list":
      return token.ordered ? (
        <ol start={Number(token.start)}>{renderAll(token.items)}</ol>
      ) : (
        <ul>{renderAll(token.items)}</ul>
      );
    case "list_item":
      return <li>{renderAll(token.tokens)}</li>;
    case "checkbox":
      return <input type="checkbox" disabled checked={token.checked} aria-label={token.checked ? "Done" : "To do"} />;
    case "code":
      return <CodeBlock code={token.text} language={token.lang?.split(/\s/)[0] || undefined} />;
    case "codespan":
      return <code>{token.text}</code>;
    case "table":
      return <Table table={token} />;
    case "link":
      return <Anchor href={token.href}>{renderAll(token.tokens)}</Anchor>;
    case "image":
      return <ImageLink href={token.href} alt={token.text} />;
    case "html":
      return token.block ? <p className="whitespace-pre-wrap">{token.text.trimEnd()}</p> : token.text;
    case "text":
      return token.tokens ? renderAll(token.tokens) : decodeEntities(token.text);
    case "escape":
      return token.text;
    default:
      return null;
  }
}

function renderAll(tokens: Token[]): ReactNode {
  return inOrder(tokens.map(render));
}

/** These children are identified by position, so they need no keys. */
function inOrder(children: ReactNode[]): ReactNode {
  return createElement(Fragment, null, ...children);
}

/** The browser's parser knows every name. It is given one entity at a time, and never a tag. */
function decodeEntities(text: string): string {
  return text.replace(
    /&#?\w+;/g,
    (entity) => new DOMParser().parseFromString(`<p>${entity}`, "text/html").body.textContent,
  );
}

function Table({ table }: { table: Tokens.Table }): ReactNode {
  const row = (cells: Tokens.TableCell[]): ReactNode => <tr>{inOrder(cells.map(cell))}</tr>;
  const cell = ({ header, align, tokens }: Tokens.TableCell): ReactNode =>
    createElement(header ? "th" : "td", { style: { textAlign: align ?? undefined } }, renderAll(tokens));
  return (
    <div className="group relative">
      <ScrollBox className="card">
        <table>
          <thead>{row(table.header)}</thead>
          <tbody>{inOrder(table.rows.map(row))}</tbody>
        </table>
      </ScrollBox>
      <div className="on-hover absolute top-1 right-1 flex rounded-md bg-panel pointer-coarse:top-px">
        <CopyButton label="Copy table" text={table.raw.trim()} />
      </div>
    </div>
  );
}
