// GitHub's published description of its REST API: it finds a request's operation, fills in the
// fields that the stub has no use for, and says where a request or a reply departs from it.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const Ajv = require("ajv");
const description = require("@octokit/openapi/generated/api.github.com.json");

/** Follows a reference, and joins the parts of an `allOf`. */
function resolve(node) {
  if (node?.allOf) {
    const parts = node.allOf.map(resolve);
    const properties = Object.assign({}, ...parts.map((part) => part.properties));
    const required = parts.flatMap((part) => part.required ?? []);
    return { type: "object", nullable: node.nullable, properties, required };
  }
  if (!node?.$ref) return node;
  const steps = node.$ref.split("/").slice(1);
  return resolve(steps.reduce((parent, step) => parent[step], description));
}

/** OpenAPI allows `nullable` with no `type` and beside an `enum`; JSON Schema needs it spelt out. */
function asJsonSchema(node) {
  const { nullable, properties, items, anyOf, oneOf, ...rest } = resolve(node);
  const schema = { type: rest.type, enum: rest.enum, required: rest.required, maxLength: rest.maxLength };
  if (properties) {
    const entries = Object.entries(properties).map(([name, child]) => [name, asJsonSchema(child)]);
    Object.assign(schema, { properties: Object.fromEntries(entries), additionalProperties: false });
  }
  if (items) schema.items = asJsonSchema(items);
  if (anyOf ?? oneOf) schema.anyOf = (anyOf ?? oneOf).map(asJsonSchema);
  return nullable ? { anyOf: [{ type: "null" }, schema] } : schema;
}

/** `value`, with a blank for every required field that it lacks. */
export function filled(node, value) {
  const schema = resolve(node);
  if (value === null || (value === undefined && schema.nullable)) return null;
  const choices = (schema.anyOf ?? schema.oneOf)?.map(resolve);
  if (choices) return filled(choices.find((choice) => choice.type === typeof value) ?? choices[0], value);
  if (schema.type === "array") return (value ?? []).map((each) => filled(schema.items, each));
  if (schema.properties) {
    const names = new Set([...(schema.required ?? []), ...Object.keys(value ?? {})]);
    return Object.fromEntries([...names].map((name) => [name, filled(schema.properties[name] ?? {}, value?.[name])]));
  }
  return value ?? schema.enum?.[0] ?? { integer: 0, number: 0, boolean: false, object: {} }[schema.type] ?? "";
}

const ajv = new Ajv({ strict: false, allErrors: true, code: { optimize: false } });
const validators = new Map();

/** A field that the description does not have is a departure too. */
export function departures(schema, value) {
  if (!validators.has(schema)) validators.set(schema, ajv.compile(asJsonSchema(schema)));
  const validate = validators.get(schema);
  if (validate(value)) return [];
  return validate.errors.map((error) => `${error.instancePath} ${error.message} ${JSON.stringify(error.params)}`);
}

/** The operation of a route such as `GET /repos/{owner}/{repo}`. */
export function operation(route) {
  const [method, path] = route.split(" ");
  const found = description.paths[path][method.toLowerCase()];
  const schemaOf = (part) => resolve(part)?.content?.["application/json"]?.schema;
  return {
    parameters: (found.parameters ?? []).map((parameter) => resolve(parameter).name),
    request: schemaOf(found.requestBody),
    reply: (status) => schemaOf(found.responses[status]),
  };
}
