// One press acts once, and on what the person saw. The page changes by itself, so a second click or a held key
// could otherwise land on whatever has taken the place of the first one's target.

const SHIELD_MS = 500;
/** Keys that only move about, and so may be held. */
const MOVES = new Set(["j", "k", "n"]);
const FIELDS = "input:not([type=checkbox]), textarea, select";

/** Covers the spot under the pointer for a moment, and takes the presses that go there. */
const shield = Object.assign(document.createElement("div"), { className: "shield", hidden: true });
let lowering = 0;
/** @type {MouseEvent | undefined} Where the mouse rests. A finger rests nowhere. */
let mouse;
/** @type {EventTarget | null} Where the key that is held was first pressed. */
let firstTarget = null;

/** @type {(target: EventTarget | null, selector: string) => HTMLElement | null} */
const closest = (target, selector) => (target instanceof Element ? target.closest(selector) : null);

/** @type {(target: EventTarget | null) => HTMLElement | null} */
export const fieldOf = (target) => closest(target, FIELDS);

/**
 * A button that is meant to be clicked again and again has `data-repeats`.
 * @type {(target: EventTarget | null) => HTMLElement | null}
 */
const buttonOf = (target) => closest(target, "button:not([data-repeats])");

/** @param {Event} event */
function ignore(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {MouseEvent} place */
function raiseShield({ clientX, clientY }) {
  shield.style.cssText = `left:${clientX}px;top:${clientY}px`;
  shield.hidden = false;
  clearTimeout(lowering);
  lowering = setTimeout(() => (shield.hidden = true), SHIELD_MS);
}

/** @param {MouseEvent} event */
function onClick(event) {
  // A click that came from the keyboard has a count of 0.
  if (!buttonOf(event.target) || event.detail === 0) return;
  // A dialog lies above the shield, and a person's double click may be slower than it.
  if (event.detail > 1) ignore(event);
  raiseShield(event);
}

/** @param {KeyboardEvent} event */
function mayRepeat({ key, target, ctrlKey, metaKey }) {
  if (key === "Enter") return target === firstTarget && Boolean(closest(target, "textarea")) && !ctrlKey && !metaKey;
  if (key.length > 1) return true;
  if (fieldOf(target)) return Boolean(fieldOf(firstTarget));
  return MOVES.has(key) || (key === " " && !closest(target, "button"));
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  if (!event.repeat) firstTarget = event.target;
  else if (!mayRepeat(event)) ignore(event);
}

export function guardPresses() {
  document.body.append(shield);
  shield.onmousedown = ignore;
  addEventListener("click", onClick, { capture: true });
  addEventListener("keydown", onKeyDown, { capture: true });
  addEventListener("pointermove", (event) => (mouse = event.pointerType === "mouse" ? event : undefined));
}

function buttonUnderMouse() {
  const stack = mouse ? document.elementsFromPoint(mouse.clientX, mouse.clientY) : [];
  return buttonOf(stack.find((element) => element !== shield) ?? null);
}

/**
 * Shields a button that `draw` slides under the mouse.
 * @param {() => void} draw
 */
export function watchingPointer(draw) {
  const before = buttonUnderMouse();
  draw();
  const now = buttonUnderMouse();
  if (mouse && now && now !== before) raiseShield(mouse);
}
