// The GraphQL side of the stub. Each query is checked and run by GitHub's published schema.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

import { address } from "./rest.mjs";
import { change, checks, find, issues, openPull, pulls, stateOf } from "./world.mjs";

const require = createRequire(import.meta.url);
const graphql = require("graphql");
const { buildSchema, executeSync, getNamedType, isListType, isNonNullType, parse, validate } = graphql;
// gh asks for `name` of both a user and a team, which breaks this one rule.
const rules = graphql.specifiedRules.filter((rule) => rule !== graphql.OverlappingFieldsCanBeMergedRule);
const published = readFileSync(`${process.env.NODE_PATH}/@octokit/graphql-schema/schema.graphql`, "utf8");
const schema = buildSchema(published, { assumeValid: true });

const user = (login) => ({ __typename: "User", id: `user-${login}`, login });
const missing = (what) => Object.assign(new Error(`Could not resolve to ${what}.`), { type: "NOT_FOUND" });

function connection(all, { first, last, after }) {
  const start = last ? Math.max(0, all.length - last) : Number(after ?? 0);
  const nodes = all.slice(start, start + (first ?? last ?? 0));
  const end = start + nodes.length;
  return { nodes, totalCount: all.length, pageInfo: { hasNextPage: end < all.length, endCursor: String(end) } };
}

const asEvent = ({ who, label, title, created }) => ({
  __typename: label ? "LabeledEvent" : "RenamedTitleEvent",
  actor: user(who),
  createdAt: created,
  label: { name: label },
  currentTitle: title,
});

const asIssue = (issue) => ({
  __typename: issue.branch ? "PullRequest" : "Issue",
  id: String(issue.number),
  number: issue.number,
  url: address(issue),
  title: issue.title,
  body: issue.body,
  author: user(issue.who),
  updatedAt: issue.updated,
  lastEditedAt: issue.edited,
  editor: issue.editor && user(issue.editor),
  comments: { totalCount: issue.comments.length },
  timelineItems: (page) => connection(issue.events.map(asEvent), page),
});

function asPull(pull) {
  const check = checks.get(pull.commit);
  const statusCheckRollup = check && { state: check.failure ? "FAILURE" : "SUCCESS" };
  return {
    ...asIssue(pull),
    state: stateOf(pull).toUpperCase(),
    mergeable: "MERGEABLE",
    baseRefName: pull.base,
    headRefName: pull.branch,
    headRefOid: pull.commit,
    headRepositoryOwner: user(pull.owner),
    isCrossRepository: pull.owner !== "team",
    mergeCommit: pull.mergeCommit && { oid: pull.mergeCommit },
    reviews: { totalCount: pull.reviews.length },
    commits: { nodes: [{ commit: { oid: pull.commit, statusCheckRollup } }] },
  };
}

function repository({ owner, name }) {
  if (name !== "shop") throw missing(`a Repository with the name '${owner}/${name}'`);
  const all = pulls();
  return {
    id: owner,
    name,
    owner: user(owner),
    hasIssuesEnabled: true,
    viewerPermission: "WRITE",
    defaultBranchRef: { name: "main" },
    issue: ({ number }) => asIssue(find(number)),
    issues: (page) => connection(issues.filter(isOpenIssue).reverse().map(asIssue), page),
    pullRequest: ({ number }) => (find(number)?.branch ? asPull(find(number)) : missing("a PullRequest")),
    pullRequests({ headRefName, states, ...page }) {
      const isListed = (pull) => (headRefName ?? pull.headRefName) === pull.headRefName;
      const listed = all.map(asPull).filter((pull) => isListed(pull) && (states?.includes(pull.state) ?? true));
      return connection(listed.reverse(), page);
    },
  };
}

const isOpenIssue = (issue) => issue.isOpen && !issue.branch;

/** gh pages a search forwards with `last`. */
function search({ query, last, after }) {
  const labels = [...query.matchAll(/label:"?([\w-]+)/g)].map(([, name]) => name);
  const found = issues.filter((issue) => isOpenIssue(issue) && labels.every((name) => issue.labels.includes(name)));
  return { ...connection(found.reverse().map(asIssue), { first: last, after }), issueCount: found.length };
}

const rootValue = {
  viewer: user("bot"),
  repository,
  search,
  createPullRequest: ({ input: { headRefName, baseRefName, title, body } }) => ({
    pullRequest: asPull(openPull({ head: headRefName, base: baseRefName, title, body })),
  }),
  updatePullRequest: ({ input: { pullRequestId, body } }) => ({
    pullRequest: asPull(change(Number(pullRequestId), { body })),
  }),
};

/** A field that the stub has no use for is blank. */
function fieldResolver(source, args, _context, { fieldName, returnType }) {
  const value = source[fieldName];
  if (value !== undefined) return typeof value === "function" ? value(args) : value;
  if (!isNonNullType(returnType)) return null;
  if (isListType(returnType.ofType)) return [];
  const type = getNamedType(returnType);
  return type.getValues?.()[0].value ?? (type.getFields ? {} : ({ Int: 0, Boolean: false }[type.name] ?? ""));
}

/** The reply, and where the query or the stub departs from the schema. */
export function answer({ query, variables }) {
  const document = parse(query);
  const invalid = validate(schema, document, rules);
  const { data, errors } = invalid.length
    ? { errors: invalid }
    : executeSync({ schema, document, variableValues: variables, rootValue, fieldResolver });
  const typed = errors?.map(({ message, path, originalError }) => ({ type: originalError?.type, path, message }));
  const departures = (typed ?? []).filter((error) => !error.type).map((error) => error.message);
  return [{ data, errors: typed }, departures];
}
