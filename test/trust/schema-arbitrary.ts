import fc from "fast-check";

const awkward = [
  ...[
    "",
    " ",
    "\0",
    "\ud83d",
    "a\u2028b",
    "\r\n",
    "%",
    "%zz",
    "..",
    "../..",
    "*",
    "-x",
    "--",
    '"',
    "'",
    "\\",
    "{}",
    "[]",
  ],
  ...["null", "NaN", "-1", "1e999", "__proto__", "constructor", "日本語", "x".repeat(5000), "0000-00-00", "9999-12-31"],
];

export const awkwardText = fc.oneof(fc.constantFrom(...awkward), fc.string({ unit: "binary", maxLength: 20 }));

const awkwardNumber = fc.constantFrom(0, 1, -1, 2, 0.5, 200, 2 ** 31, 2 ** 53, 1e308, 5e-324);
const often = (arbitrary) => ({ arbitrary, weight: 12 });

/** Values for a JSON Schema: most fit it or nearly do, so that they get past validation, and some are anything at all. */
export function arbitraryOf(schema, context, name = "") {
  const anything = fc.oneof(awkwardText, awkwardNumber, fc.jsonValue({ maxDepth: 2 }));
  return fc.oneof(often(fitting(schema, context, name)), anything);
}

function fitting(schema, context, name) {
  const inner = (part, key = name) => arbitraryOf(part, context, key);
  const { $ref, anyOf, oneOf = anyOf, allOf, properties, required = [], additionalProperties, items } = schema;
  if ($ref) return fitting(context.schemas[$ref.split("/").at(-1)], context, name);
  if (oneOf ?? allOf) return fc.oneof(...(oneOf ?? allOf).map((part) => fitting(part, context, name)));
  if (schema.enum) return fc.constantFrom(...schema.enum);
  switch ([schema.type].flat()[0]) {
    case "object": {
      if (!properties) return fc.dictionary(awkwardText, inner(Object(additionalProperties)), { maxKeys: 2 });
      const each = Object.entries(properties).map(([key, part]) => [key, inner(part, key)]);
      const keys = fc.subarray(Object.keys(properties), { maxLength: Math.min(3, each.length) });
      return fc
        .tuple(fc.record(Object.fromEntries(each)), keys)
        .map(([all, some]) => Object.fromEntries([...required, ...some].map((key) => [key, all[key]])));
    }
    case "array":
      return fc.array(inner(items ?? {}), { maxLength: 3 });
    case "number":
    case "integer":
      return awkwardNumber;
    case "boolean":
      return fc.boolean();
    case "null":
      return fc.constant(null);
    default:
      return context.known(name) ? fc.oneof({ arbitrary: context.known(name), weight: 3 }, awkwardText) : awkwardText;
  }
}
