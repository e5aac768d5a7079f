// The REST routes of the stub, under GitHub's own names for them. Each gives a status and a body.

import { WRITERS, change, checks, find, issues, openPull, people, pulls } from "./world.mjs";

const user = (login) => ({ login });
const state = (issue) => (issue.isOpen ? "open" : "closed");
export const address = (issue) => `https://github.com/team/shop/${issue.branch ? "pull" : "issues"}/${issue.number}`;

const common = (issue) => ({
  id: issue.id,
  number: issue.number,
  html_url: address(issue),
  title: issue.title,
  body: issue.body || null,
  state: state(issue),
  user: user(issue.who),
  updated_at: issue.updated,
});

const asIssue = (issue) => ({
  ...common(issue),
  labels: issue.labels.map((name) => ({ name })),
  comments: issue.comments.length,
  issue_dependencies_summary: {
    blocked_by: issue.blockers.filter((number) => find(number).isOpen).length,
    total_blocked_by: issue.blockers.length,
  },
  ...(issue.branch && { pull_request: {} }),
});

const asPull = (pull) => ({
  ...common(pull),
  merged_at: pull.mergeCommit ? pull.updated : null,
  merge_commit_sha: pull.mergeCommit ?? null,
  head: {
    label: `${pull.owner}:${pull.branch}`,
    ref: pull.branch,
    sha: pull.commit,
    repo: { owner: user(pull.owner) },
  },
  base: { ref: pull.base },
});

const asComment = ({ id, who, body, created }) => ({ id, user: user(who), body, created_at: created });

const asReview = ({ id, who, body, created }) => ({
  id,
  user: user(who),
  body,
  state: "CHANGES_REQUESTED",
  submitted_at: created,
});

const asLineComment = (review) => ({
  ...asComment({ ...review, body: review.onLine }),
  pull_request_review_id: review.id,
  path: review.path,
  line: 1,
  diff_hunk: "@@ -0,0 +1 @@",
});

const asCheckRun = ({ id, commit, failure }) => ({
  id,
  name: "ci",
  head_sha: commit,
  status: "completed",
  conclusion: failure ? "failure" : "success",
  html_url: `https://github.com/team/shop/actions/runs/1/job/${id}`,
  app: { slug: "github-actions" },
});

function listIssues({ query }) {
  const labels = query.get("labels")?.split(",") ?? [];
  const isListed = (issue) => issue.isOpen && labels.every((name) => issue.labels.includes(name));
  return [200, issues.filter(isListed).reverse().map(asIssue)];
}

function listPulls({ query }) {
  const hasState = (pull) => ["all", state(pull)].includes(query.get("state") ?? "open");
  const hasHead = (pull) => [null, `${pull.owner}:${pull.branch}`].includes(query.get("head"));
  return [200, pulls().filter(hasState).filter(hasHead).reverse().map(asPull)];
}

function createPull({ body }) {
  try {
    return [201, asPull(openPull(body))];
  } catch ({ message }) {
    return [422, { message: "Validation Failed", errors: [{ code: "custom", message }] }];
  }
}

function jobLog({ job_id }) {
  const { failure } = [...checks.values()].find((check) => check.id === Number(job_id));
  const lines = [...failure.split("\n"), "##[error]Process completed with exit code 1.", "Cleaning up"];
  return [200, lines.map((line) => `2026-01-01T10:00:00.0000000Z ${line}\n`).join("")];
}

const REPO = "/repos/{owner}/{repo}";
const ISSUE = `${REPO}/issues/{issue_number}`;
const PULL = `${REPO}/pulls/{pull_number}`;

/** A handler gets the path's parameters, the `query`, the `body`, and the `issue` that the path names. */
export const routes = {
  [`GET ${REPO}`]: () => [200, { full_name: "team/shop", default_branch: "main", archived: false }],
  [`GET ${REPO}/collaborators/{username}/permission`]: ({ username }) => [
    200,
    { permission: WRITERS.includes(username) ? "write" : "read" },
  ],
  [`GET ${REPO}/issues`]: listIssues,
  [`GET ${ISSUE}`]: ({ issue }) => [200, asIssue(issue)],
  [`PATCH ${ISSUE}`]: ({ issue, body }) => [200, asIssue(change(issue.number, { isOpen: body.state === "open" }))],
  [`GET ${ISSUE}/dependencies/blocked_by`]: ({ issue }) => [200, issue.blockers.map(find).map(asIssue)],
  [`GET ${ISSUE}/comments`]: ({ issue }) => [200, issue.comments.map(asComment)],
  [`POST ${ISSUE}/comments`]: ({ issue, body }) => [
    201,
    asComment(people.comment({ who: "bot", number: issue.number, body: body.body })),
  ],
  [`GET ${REPO}/pulls`]: listPulls,
  [`POST ${REPO}/pulls`]: createPull,
  [`PATCH ${PULL}`]: ({ issue, body }) => [200, asPull(change(issue.number, { body: body.body }))],
  [`GET ${PULL}/reviews`]: ({ issue }) => [200, issue.reviews.map(asReview)],
  [`GET ${PULL}/comments`]: ({ issue }) => [200, issue.reviews.map(asLineComment)],
  [`GET ${REPO}/commits/{ref}/status`]: ({ ref }) => [200, { state: "pending", sha: ref, statuses: [] }],
  [`GET ${REPO}/commits/{ref}/check-runs`]: ({ ref }) => {
    const runs = checks.has(ref) ? [asCheckRun(checks.get(ref))] : [];
    return [200, { total_count: runs.length, check_runs: runs }];
  },
  [`GET ${REPO}/actions/jobs/{job_id}/logs`]: jobLog,
};
