// Everything that the product exposes, one fact a line. documented.ts picks the lines that the manual shows.
import { readFileSync } from "node:fs";
import ts from "typescript";
import { createProgram } from "../../src/cli/program.ts";

export const fileOf = (part) => new URL(`surface/${part}.txt`, import.meta.url);
export const readReleased = (part) => readFileSync(fileOf(part), "utf8").match(/.+/g);

export async function readSurface(t) {
  return { http: ofOpenApi(await t.get("/api/openapi.json")), cli: ofCommand(createProgram()), types: ofTypes() };
}

function ofOpenApi({ paths, components }) {
  const operations = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => [`${method.toUpperCase()} ${path}`, operation]),
  );
  const ofContent = (at, { content = {} } = {}) => Object.values(content).flatMap(({ schema }) => ofSchema(at, schema));
  return [
    ...Object.entries(components.schemas).flatMap(([name, schema]) => ofSchema(name, schema)),
    ...operations.flatMap(([route, { parameters = [], requestBody, responses }]) => [
      route,
      ...parameters.flatMap(({ in: place, name, schema }) =>
        place === "path" ? [] : ofSchema(`${route} ${place} ${name}`, schema),
      ),
      ...ofContent(`${route} body`, requestBody),
      ...Object.entries(responses).flatMap(([status, it]) =>
        status === "default" ? [] : ofContent(`${route} ${status}`, it),
      ),
    ]),
  ];
}

function ofSchema(at, { $ref, type = [], enum: values, properties = {}, items, anyOf = [], oneOf = [], allOf = [] }) {
  const kinds = $ref ? [$ref.split("/").at(-1)] : (values?.map((value) => JSON.stringify(value)) ?? [type].flat());
  return [
    ...kinds.flatMap((kind) => (["null", "object", "array"].includes(kind) ? [] : `${at}: ${kind}`)),
    ...Object.entries(properties).flatMap(([name, schema]) => {
      const lines = ofSchema(`${at}.${name}`, schema);
      // A field of any shape has only its name to keep.
      return lines.length > 0 ? lines : `${at}.${name}`;
    }),
    ...(items ? ofSchema(`${at}[]`, items) : []),
    ...[...anyOf, ...oneOf, ...allOf].flatMap((schema) => ofSchema(at, schema)),
  ];
}

function ofCommand(command, above = "") {
  const at = `${above} ${command.name()}`.trim();
  const flags = command.options.flatMap(({ short, long, argChoices = [] }) => [
    ...[short, long].filter(Boolean),
    ...argChoices.map((choice) => `${long} ${choice}`),
  ]);
  const places = command.registeredArguments.map((_, index) => `argument ${index + 1}`);
  return [
    at,
    ...[...flags, ...places].map((each) => `${at} ${each}`),
    ...command.commands.flatMap((it) => ofCommand(it, at)),
  ];
}

const entryPoints = {
  throughline: "src/throughline.ts",
  "throughline/ai-sdk": "src/library/ai-sdk/index.ts",
  "throughline/client": "src/client/index.ts",
  "throughline/testing": "src/testing/index.ts",
};

/** Each export, and its members to a depth of two. */
function ofTypes() {
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
  Object.assign(options, { types: [], lib: ["lib.es2022.d.ts"] });
  const host = ts.createCompilerHost(options);
  host.jsDocParsingMode = ts.JSDocParsingMode.ParseNone;
  // Only zod shapes our members, and reading every other package would take most of the time.
  host.resolveModuleNameLiterals = (names, from) =>
    names.map(({ text }) => (/^(\.|zod)/.test(text) ? ts.resolveModuleName(text, from, options, host) : {}));
  const program = ts.createProgram(Object.values(entryPoints), options, host);
  const checker = program.getTypeChecker();
  const isOurs = (member) =>
    member.declarations?.some(
      (it) =>
        !it.getSourceFile().fileName.includes("node_modules") &&
        !(ts.getCombinedModifierFlags(it) & ts.ModifierFlags.Private),
    );

  function ofType(at, type, depth) {
    if (type.isUnion()) return type.types.flatMap((each) => ofType(at, each, depth));
    const members = depth === 0 ? [] : type.getProperties().filter(isOurs);
    return [at, ...members.flatMap((it) => ofType(`${at}.${it.name}`, checker.getTypeOfSymbol(it), depth - 1))];
  }

  return Object.entries(entryPoints).flatMap(([name, file]) =>
    checker.getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file))).flatMap((exported) => {
      const symbol = exported.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(exported) : exported;
      const isType = symbol.flags & ts.SymbolFlags.Type;
      const type = isType ? checker.getDeclaredTypeOfSymbol(symbol) : checker.getTypeOfSymbol(symbol);
      return ofType(`${name} ${exported.name}`, type, 2);
    }),
  );
}
