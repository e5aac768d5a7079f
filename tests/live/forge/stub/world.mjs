// What the stub of GitHub holds: `team/shop` and its fork as bare repositories, and their issues.

import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";

export const WRITERS = ["team", "bot", "writer"];

/** Issues and pull requests, which share their numbers. */
export const issues = [];
/** The one check of each commit, by commit. */
export const checks = new Map();
let lastId = 1000;

const now = () => new Date().toISOString().replace(/\.\d+/, "");
const refusal = (message) => Object.assign(new Error(message), { type: "UNPROCESSABLE" });
const git = (...words) => execFileSync("git", words, { encoding: "utf8", stdio: "pipe" }).trim();

export const find = (number) => issues[number - 1];
export const stateOf = (pull) => (pull.mergeCommit ? "merged" : pull.isOpen ? "open" : "closed");

git("init", "-q", "--bare", "team/shop.git");

function tipOf(owner, branch) {
  return git("-C", `${owner}/shop.git`, "for-each-ref", "--format=%(objectname)", `refs/heads/${branch}`);
}

/** Every pull request, with the open ones at their branches' tips. */
export function pulls() {
  const all = issues.filter((issue) => issue.branch);
  for (const owner of new Set(all.map((pull) => pull.owner))) {
    const listing = git("-C", `${owner}/shop.git`, "for-each-ref", "--format=%(refname) %(objectname)");
    const tips = new Map(listing.split("\n").map((line) => line.split(" ")));
    for (const pull of all.filter((each) => each.isOpen && each.owner === owner)) {
      const commit = tips.get(`refs/heads/${pull.branch}`) ?? pull.commit;
      if (commit !== pull.commit) change(pull.number, { commit });
    }
  }
  return all;
}

export function change(number, fields) {
  return Object.assign(find(number), fields, { updated: now() });
}

function open(who, title, body) {
  const lists = { labels: [], comments: [], reviews: [], events: [], blockers: [] };
  issues.push({ id: ++lastId, number: issues.length + 1, who, title, body, isOpen: true, updated: now(), ...lists });
  return issues.length;
}

/** Throws what GitHub would refuse it with. */
export function openPull({ head, base, title, body }) {
  const [owner, branch] = head.includes(":") ? head.split(":") : ["team", head];
  const commit = tipOf(owner, branch);
  if (!commit || !tipOf("team", base)) throw refusal("Head and base must be branches");
  if (pulls().some((pull) => pull.isOpen && pull.owner === owner && pull.branch === branch)) {
    throw refusal(`A pull request already exists for ${owner}:${branch}.`);
  }
  return change(open("bot", title, body), { owner, branch, base, commit });
}

function merge({ number, how }) {
  const pull = pulls().find((each) => each.number === number);
  const folder = mkdtempSync("merge-");
  const inClone = (...words) => git("-C", folder, ...words);
  git("clone", "-q", "-b", pull.base, "team/shop.git", folder);
  inClone("fetch", "-q", `../${pull.owner}/shop.git`, pull.branch);
  if (how === "squash") {
    inClone("merge", "-q", "--squash", "--ff", pull.commit);
    inClone("commit", "-qm", `${pull.title} (#${number})`);
  } else if (how === "rebase") {
    inClone("rebase", "-q", "--force-rebase", pull.base, pull.commit);
  } else {
    inClone("merge", "-q", "--no-ff", "-m", `Merge pull request #${number}`, pull.commit);
  }
  // A fetch, since the hook refuses every push to main.
  git("-C", "team/shop.git", "fetch", "-q", `../../${folder}`, `HEAD:refs/heads/${pull.base}`);
  change(number, { isOpen: false, mergeCommit: inClone("rev-parse", "HEAD") });
  rmSync(folder, { recursive: true });
  const closed = pull.base === "main" ? pull.body.matchAll(/\b(?:closes|fixes) (?:team\/shop)?#(\d+)/gi) : [];
  for (const [, issue] of closed) change(Number(issue), { isOpen: false });
}

/** What people do, which the tests ask for by name. */
export const people = {
  fork: () => git("clone", "-q", "--bare", "team/shop.git", "bot/shop.git"),
  protectMain() {
    const hook = '#!/bin/sh\n[ "$1" != refs/heads/main ] || { echo "main is protected"; exit 1; }\n';
    writeFileSync("team/shop.git/hooks/update", hook, { mode: 0o755 });
  },
  openIssue: ({ who, title, body }) => open(who, title, body),
  edit({ who, number, title, body }) {
    const issue = find(number);
    if (title !== issue.title) issue.events.push({ who, title, created: now() });
    if (body !== issue.body) change(number, { editor: who, edited: now() });
    change(number, { title, body });
  },
  setLabel({ number, name, isOn }) {
    if (isOn) find(number).events.push({ who: "writer", label: name, created: now() });
    change(number, { labels: isOn ? [name] : [] });
  },
  depend: ({ number, on }) => find(number).blockers.push(on),
  setOpen: ({ number, isOpen }) => change(number, { isOpen }),
  comment({ who, number, body }) {
    const comment = { id: ++lastId, who, body, created: now() };
    change(number, {}).comments.push(comment);
    return comment;
  },
  review: ({ number, ...review }) => change(number, {}).reviews.push({ id: ++lastId, created: now(), ...review }),
  setStatus: ({ commit, failure }) => checks.set(commit, { id: ++lastId, commit, failure }).size,
  show: ({ number }) => find(number),
  pulls: () => pulls().map((pull) => ({ ...pull, state: stateOf(pull) })),
  merge,
};
