// Every file that an item changed. A file's diff is fetched when it comes near the screen.

import { load, request, url } from "../api.js";
import { h } from "../dom.js";
import { counted, number } from "../format.js";
import { icon } from "../icons.js";
import { parseKey } from "../model.js";
import { empty, once } from "../parts.js";
import { memo, redraw } from "../state.js";
import { placeId } from "./comments.js";
import { diffLines, fileId } from "./diff.js";

/** @import {Child, View} from "../dom.js" */
/** @import {ChangedFile, CommitChanges, FileDiff, Flow, Listed} from "../types.js" */
/** @import {Thread} from "./comments.js" */
/** @import {LineComment} from "./stored.js" */

/**
 * @typedef {object} Reading How far one item's files have been read.
 * @property {Map<string, boolean>} unfolded The files and lists that the person has opened or closed.
 * @property {Set<string>} near Those that have come near the screen.
 * @property {Map<string, {places: string, view: View}>} drawn Their lines, with the places of their comments.
 * @property {Map<string, View>} far The cards of the others, which stay as they are.
 * @typedef {Reading & {flow: Flow, thread?: Thread, comments: LineComment[]}} Shown
 */

const STATES = {
  landed: "Landed as",
  proposed: "In its pull request as",
  kept: "Not landed; kept on",
  held: "Not landed yet:",
};
/** A file with more changed lines starts folded. */
const LONG_DIFF = 800;
const LINE_PIXELS = 20;
const FETCHED_AT_ONCE = 2;
/** With fewer files the diffs are their own list, and with more the list starts folded. */
const LISTED = { from: 4, openUpTo: 12 };

/** @type {(flow: Flow, key: string, item: Listed | undefined, launch: unknown) => {data?: CommitChanges[], error?: string, isStale?: boolean}} */
export function loadChanges(flow, key, item, launch) {
  const address = url(["apps", flow.name, "changes"], parseKey(key));
  return load(address, `${item?.state} ${item?.question?.commit} ${launch}`, async () => {
    const commits = await request("GET", address);
    // These are then on their way while the list is drawn.
    loadFirstDiffs(flow, commits);
    return commits;
  });
}

/**
 * Fetches the diffs that are at the top when an item opens, and says whether they have all come.
 * @type {(flow: Flow, commits: CommitChanges[]) => boolean}
 */
export function loadFirstDiffs(flow, commits) {
  const unfolded = firstFiles(commits).filter(startsOpen);
  return unfolded.map((file) => loadDiff(flow, file)).every(({ data }) => data);
}

/** @type {(commits: CommitChanges[]) => ChangedFile[]} */
const firstFiles = (commits) => commits[0]?.files.slice(0, FETCHED_AT_ONCE) ?? [];

/** @type {(file: ChangedFile) => number} */
const changedLines = (file) => (file.added ?? 0) + (file.removed ?? 0);

/** @type {(file: ChangedFile) => boolean} */
const startsOpen = (file) => file.kind !== "lock" && changedLines(file) <= LONG_DIFF;

/** @type {Set<string>} The files whose diffs failed to load, and have not loaded since. */
const failed = new Set();

/** @type {(commits: CommitChanges[]) => boolean} */
export const lacksDiff = (commits) =>
  failed.size > 0 && commits.some(({ files }) => files.some((file) => failed.has(fileId(file))));

/** Each place that shows changes has a view of its own, which forgets the folds when its item changes. */
export function changesView() {
  /** @type {(flow: string, key: string) => Reading} */
  const readingOf = memo(() => ({ unfolded: new Map(), near: new Set(), drawn: new Map(), far: new Map() }));
  /** @type {(flow: Flow, key: string, commits: CommitChanges[], thread?: Thread) => Child} */
  return (flow, key, commits, thread) => {
    if (commits.length === 0)
      return empty("layers", "No changes to show", "It has no commit. Work done in your own checkout has none.");
    const shown = { ...readingOf(flow.name, key), flow, thread, comments: thread?.all() ?? [] };
    for (const file of firstFiles(commits)) shown.near.add(cardId(commits[0], file));
    const hint = thread && h("small", null, "To comment on a line, click its number. Press ? for the keys.");
    return [commits.map((commit) => commitView(shown, commit)), hint];
  };
}

/** @type {(commit: CommitChanges, file: ChangedFile) => string} */
const cardId = (commit, file) => `${commit.commit} ${file.path}`;

/** @type {(shown: Shown, commit: CommitChanges) => View} */
function commitView(shown, commit) {
  const { files, state, name } = commit;
  /** @param {"added" | "removed"} side */
  const sum = (side) => files.reduce((lines, file) => lines + (file[side] ?? 0), 0);
  return h(
    ".commit",
    { key: commit.commit, class: files.length > LISTED.openUpTo && "long" },
    h(
      "header",
      null,
      h("b.grow", null, STATES[state], " ", h("code", null, state === "kept" ? name : name.slice(0, 8))),
      h("span.figure", null, counted(files.length, "file")),
      counts({ added: sum("added"), removed: sum("removed") }),
    ),
    files.length >= LISTED.from && fileList(shown, commit),
    files.map((file) => keptWhileFar(shown, cardId(commit, file), file)),
  );
}

/**
 * Whether a fold is open, and what a click on its heading does.
 * @type {(shown: Shown, id: string, isOpenAtFirst: boolean) => {open: boolean, onclick: (event: Event) => void}}
 */
function foldOf({ unfolded }, id, isOpenAtFirst) {
  const isOpen = () => unfolded.get(id) ?? isOpenAtFirst;
  /** @param {Event} event */
  const onclick = (event) => {
    event.preventDefault();
    unfolded.set(id, !isOpen());
    redraw();
  };
  return { open: isOpen(), onclick };
}

/** @type {(shown: Shown, commit: CommitChanges) => View} */
function fileList(shown, { commit, files }) {
  const { open, onclick } = foldOf(shown, commit, files.length <= LISTED.openUpTo);
  /** @type {(event: Event & {currentTarget: HTMLElement}, index: number) => void} */
  const goTo = ({ currentTarget }, index) => {
    const card = currentTarget.closest(".commit")?.querySelectorAll(".diff")[index];
    card?.scrollIntoView();
    card?.querySelector("summary")?.focus({ preventScroll: true });
  };
  /** @type {(file: ChangedFile, index: number) => View} */
  const entry = (file, index) =>
    h("button", { type: "button", onclick: (/** @type {any} */ event) => goTo(event, index) }, heading(file));
  return h(
    "details.card.file-list",
    { open },
    h("summary", { onclick }, icon("down"), "List of files"),
    open && files.map(entry),
  );
}

/** @type {(file: ChangedFile) => Child} */
function heading(file) {
  return [
    h("span.path.grow", null, file.renamed_from && h("small", null, `${file.renamed_from} → `), file.path),
    file.kind === "changed_test" && h("span.chip.warning", null, "changed test"),
    file.kind === "lock" && h("span.chip", null, "lock file"),
    file.note && h("span.chip", null, file.note),
    counts(file),
  ];
}

/** @type {(lines: Pick<ChangedFile, "added" | "removed">) => View} */
function counts({ added, removed }) {
  if (added === null || removed === null) return h("span.figure", null, "binary");
  const figures = [h("span.good", null, `+${number(added)}`), " ", h("span.bad", null, `−${number(removed)}`)];
  return h("span.figure.counts", null, figures);
}

/** @type {(shown: Shown, id: string, file: ChangedFile) => View} */
function keptWhileFar(shown, id, file) {
  if (shown.near.has(id) || shown.unfolded.has(id) || shown.comments.length > 0) return fileCard(shown, id, file);
  const card = shown.far.get(id) ?? fileCard(shown, id, file);
  shown.far.set(id, card);
  return card;
}

/** @type {(shown: Shown, id: string, file: ChangedFile) => View} */
function fileCard(shown, id, file) {
  const comments = shown.comments.filter((comment) => comment.file === fileId(file));
  const { open, onclick } = foldOf(shown, id, comments.length > 0 || startsOpen(file));
  const height = open ? (Math.min(changedLines(file), LONG_DIFF) + 1) * LINE_PIXELS : 0;
  /** @type {(element: HTMLElement, isNew: boolean) => unknown} */
  const after = (element, isNew) => isNew && whenNear(element, () => shown.near.add(id));
  const body = () => {
    if (!shown.near.has(id)) return h(".unread-lines", { key: "far", after });
    const loaded = loadDiff(shown.flow, file);
    if (!loaded.data && !loaded.error) return h(".unread-lines");
    if (loaded.data) failed.delete(fileId(file));
    else failed.add(fileId(file));
    return once(loaded, (diff) => linesOf(shown, id, file, diff, comments));
  };
  return h(
    "details.card.diff",
    { key: file.path, open, "aria-label": file.path, style: `--lines:${height}px` },
    h("summary", { onclick }, icon("down"), heading(file)),
    open && body(),
  );
}

/**
 * Contents with an id never change, so they are fetched once.
 * @type {(flow: Flow, file: ChangedFile) => {data?: FileDiff, error?: string}}
 */
function loadDiff(flow, file) {
  const address = url(["apps", flow.name, "diff"], { old: file.old ?? undefined, new: file.new ?? undefined });
  return load(address, "", async (last) => last ?? request("GET", address));
}

/**
 * The page is drawn again on every key and every event, and a diff only if its comments come or go.
 * @type {(shown: Shown, id: string, file: ChangedFile, diff: FileDiff, comments: LineComment[]) => View}
 */
function linesOf({ drawn, thread }, id, file, diff, comments) {
  const places = thread ? comments.map(placeId).join("\n") : "read only";
  const known = drawn.get(id);
  if (known?.places === places) return known.view;
  const view = diffLines(file, diff, comments, thread);
  drawn.set(id, { places, view });
  return view;
}

/** @type {WeakMap<Element, () => void>} What to do when each element comes near. */
const waiting = new WeakMap();

const observerOf = memo(
  (/** @type {Element | null} */ pane) => new IntersectionObserver(onNear, { root: pane, rootMargin: "400px" }),
);

/** @type {IntersectionObserverCallback} */
function onNear(entries, observer) {
  for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
    observer.unobserve(target);
    waiting.get(target)?.();
    redraw();
  }
}

/** @type {(element: HTMLElement, act: () => void) => void} */
function whenNear(element, act) {
  waiting.set(element, act);
  observerOf(element.closest(".pane")).observe(element);
}
