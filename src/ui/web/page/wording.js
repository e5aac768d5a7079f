// The engine's advice names commands and flags. Where the page has a control for one, it names that.

/** Whole phrases, since a flag on its own may be part of somebody's gate. */
/** @type {[RegExp, string][]} */
const PHRASES = [
  [/ \((-n|--max-time|--setup)\)/g, ""],
  [/--max-cost cannot hold/g, "the cost limit cannot hold"],
  [/choose another with --cli or --command/g, "choose another agent CLI"],
  [/, or name another with --script/g, ", or choose another agent CLI"],
  [/(choose another name|or name another) with --(name|loop)/g, "$1"],
  [/, or pass --gate/g, ""],
  [/`--unit (\w+)`/g, "`unit: $1` in a flow"],
  [/no --gate, so (nothing checks [^;]*)(;.*)?/g, "there is no gate, so $1"],
  [/with --watch, the run stays/g, "with “Keep going until I stop it”, the run stays"],
  [/start one with `ralph run --agents \d+`/g, "start one first"],
  [/`ralph status --items` lists/g, "the Items tab lists"],
  [/`ralph archive --list` shows/g, "the Archives tab shows"],
  [/with `ralph archive`/g, "in its Archives tab"],
  [/with `ralph stop( --now)?`/g, "with Stop"],
  [/with `ralph skip [^`]*`/g, "with Skip"],
  [/`ralph retry [^`]* --note TEXT`/g, "Retry with a hint"],
  [/`ralph retry [^`]*`/g, "Retry"],
  [/`ralph undo [^`]*` reverts/g, "Undo reverts"],
  [/`ralph add` makes/g, "Add item makes"],
];

/** @type {(text: string) => string} */
export function inPageWords(text) {
  return PHRASES.reduce((said, [phrase, instead]) => said.replace(phrase, instead), text);
}
