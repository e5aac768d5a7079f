// A stub of GitHub's API for the real `gh`, on `api.sock` in the working folder. Tests act through `/people/`.

import { createHash } from "node:crypto";
import { createServer } from "node:http";
import { text } from "node:stream/consumers";

import { answer } from "./graphql.mjs";
import * as openapi from "./openapi.mjs";
import { routes } from "./rest.mjs";
import { find, people } from "./world.mjs";

const TOKEN = "dummy-token-of-the-bot";
const NOT_FOUND = { status: 404, body: { message: "Not Found" } };

const requests = [];
const departures = new Set();
let health = { state: "up" };

const actions = {
  ...people,
  requests: () => requests,
  departures() {
    const found = [...departures];
    departures.clear();
    return found;
  },
  setHealth: ({ state, seconds }) => (health = { state, until: Math.ceil(Date.now() / 1000) + seconds }),
};

function page(list, url) {
  const size = Math.min(100, Number(url.searchParams.get("per_page") ?? 30));
  const number = Number(url.searchParams.get("page") ?? 1);
  const next = new URL(url);
  next.searchParams.set("page", number + 1);
  const headers = number * size < list.length ? { link: `<${next}>; rel="next"` } : {};
  return { body: list.slice((number - 1) * size, number * size), headers };
}

function rest(method, url, body) {
  for (const [route, handle] of Object.entries(routes)) {
    const named = `${method} ${url.pathname}`.match(`^${route.replace(/\{(\w+)\}/g, "(?<$1>[^/]+)")}$`)?.groups;
    if (!named) continue;
    const number = named.issue_number ?? named.pull_number;
    if (named.repo !== "shop" || (number && !find(number))) return NOT_FOUND;
    const operation = openapi.operation(route);
    const depart = (problem) => departures.add(`${route}: ${problem}`);
    const unknown = [...url.searchParams.keys()].filter((name) => !operation.parameters.includes(name));
    unknown.forEach((name) => depart(`there is no parameter ${name}`));
    if (body) openapi.departures(operation.request, body).forEach(depart);
    const [status, whole] = handle({ ...named, query: url.searchParams, body, issue: find(number) });
    // GitHub redirects to a log, which is plain text.
    if (typeof whole === "string") return { status, body: whole };
    const reply = Array.isArray(whole) ? page(whole, url) : { body: whole };
    reply.body = openapi.filled(operation.reply(status), reply.body);
    openapi.departures(operation.reply(status), reply.body).forEach(depart);
    return { status, ...reply };
  }
  departures.add(`the stub has no ${method} ${url.pathname}`);
  return NOT_FOUND;
}

function api(request, url, body) {
  if (health.state === "down") return { status: 503, body: { message: "Service Unavailable" } };
  if (request.headers.authorization !== `token ${TOKEN}`) return { status: 401, body: { message: "Bad credentials" } };
  const isGraphql = url.pathname === "/graphql";
  if (health.state === "limited" && Date.now() / 1000 < health.until) {
    const headers = { "x-ratelimit-remaining": 0, "x-ratelimit-reset": health.until };
    const message = "API rate limit exceeded";
    if (isGraphql) return { status: 200, headers, body: { errors: [{ type: "RATE_LIMITED", message }] } };
    return { status: 403, headers, body: { message } };
  }
  if (!isGraphql) return rest(request.method, url, body);
  const [reply, problems] = answer(body);
  problems.forEach((problem) => departures.add(`GraphQL: ${problem}`));
  return { status: 200, body: reply };
}

async function serve(request, response) {
  const url = new URL(request.url, "https://api.github.com");
  const sent = await text(request);
  const given = sent ? JSON.parse(sent) : undefined;
  if (url.pathname.startsWith("/people/")) {
    return response.end(JSON.stringify(actions[url.pathname.slice("/people/".length)](given) ?? null));
  }
  const reply = api(request, url, given);
  const isText = typeof reply.body === "string";
  const body = isText ? reply.body : JSON.stringify(reply.body);
  const etag = `"${createHash("sha1").update(body).digest("hex")}"`;
  const status = reply.status === 200 && request.headers["if-none-match"] === etag ? 304 : reply.status;
  requests.push(`${request.method} ${request.url} ${status}`);
  if (health.state === "lossy" && status === 201) {
    health = { state: "up" };
    return request.socket.destroy();
  }
  const type = isText ? "text/plain" : "application/json; charset=utf-8";
  response.writeHead(status, { "content-type": type, etag, ...reply.headers });
  response.end(status === 304 ? undefined : body);
}

createServer((request, response) => {
  serve(request, response).catch((error) => {
    console.error(error);
    response.writeHead(500).end(JSON.stringify({ message: error.message }));
  });
}).listen("api.sock", () => console.log("ready"));
