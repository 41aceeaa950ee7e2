// The compiler runs apart, because it would stay in the tests' heap and make each later start of a process dearer.
import { createRequire } from "node:module";

// An import would first scan its megabytes for exports.
const ts = createRequire(import.meta.url)("typescript");

/** The names that the built package exports, and those of its own that their declarations use without its doing so. */
function readTypes(files) {
  const program = ts.createProgram(files, { types: [], lib: ["lib.es5.d.ts"], module: ts.ModuleKind.Preserve });
  const checker = program.getTypeChecker();
  const target = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
  const exports = files.flatMap((file) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))),
  );
  const seen = new Set(exports.map(target));
  const hidden = [];

  function visit(node) {
    if (ts.isConstructorDeclaration(node)) return;
    const isBase = ts.isExpressionWithTypeArguments(node);
    const name = ts.isTypeReferenceNode(node) ? node.typeName : isBase ? node.expression : undefined;
    const symbol = name && checker.getSymbolAtLocation(name) && target(checker.getSymbolAtLocation(name));
    const isOurs = symbol?.declarations?.some((it) => !it.getSourceFile().fileName.includes("node_modules"));
    if (isOurs && !seen.has(symbol) && !(symbol.flags & ts.SymbolFlags.TypeParameter)) {
      seen.add(symbol);
      // A caller meets the members of an interface that another extends, but never its name.
      const isMet = !isBase && !ts.isIndexedAccessTypeNode(node.parent);
      if (isMet) hidden.push(symbol.name);
      walk(symbol);
    }
    ts.forEachChild(node, visit);
  }
  const walk = (symbol) => symbol.declarations.filter((it) => !ts.isVariableDeclaration(it)).forEach(visit);
  for (const symbol of [...seen]) walk(symbol);
  return { exported: exports.map(({ name }) => name), hidden };
}

console.log(JSON.stringify(readTypes(process.argv.slice(2))));
