import { readFileSync } from "node:fs";
import ts from "typescript";
import { createProgram } from "../../src/cli/program.ts";

/** All that outside programs may rely on, one fact a line, by the name of the file that records it. */
export async function surfacesOf(t) {
  const surfaces = {
    http: ofOpenApi(await t.get("/api/openapi.json")),
    cli: ofCommand(createProgram()),
    types: ofTypes(),
  };
  return Object.entries(surfaces).map(([name, lines]) => {
    const file = new URL(`surface/${name}.txt`, import.meta.url);
    const recorded = readFileSync(file, { encoding: "utf8", flag: "a+" }).match(/.+/g) ?? [];
    return { file, recorded, present: [...new Set(lines)].sort() };
  });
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
    ...Object.entries(properties).flatMap(([name, schema]) => ofSchema(`${at}.${name}`, schema)),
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
  "throughline/testing": "src/testing/index.ts",
};

/** Each export, its members to a depth of two, and the parameters of those that can be called. */
function ofTypes() {
  const { options } = ts.parseJsonConfigFileContent(JSON.parse(readFileSync("tsconfig.json", "utf8")), ts.sys, ".");
  const program = ts.createProgram(Object.values(entryPoints), options);
  const checker = program.getTypeChecker();
  const isOurs = (member) =>
    member.declarations?.some(
      (it) =>
        !it.getSourceFile().fileName.includes("node_modules") &&
        !(ts.getCombinedModifierFlags(it) & ts.ModifierFlags.Private),
    );

  function ofType(at, type, depth) {
    if (type.isUnion()) return type.types.flatMap((each) => ofType(at, each, depth));
    const parameters = type
      .getCallSignatures()
      .flatMap((it) => it.parameters.map((_, index) => `${at} parameter ${index + 1}`));
    const members = depth === 0 ? [] : type.getProperties().filter(isOurs);
    return [
      at,
      ...parameters,
      ...members.flatMap((it) => ofType(`${at}.${it.name}`, checker.getTypeOfSymbol(it), depth - 1)),
    ];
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
