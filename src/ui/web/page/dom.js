// Views return descriptions of elements, and `patch` makes the document match them. Strings only
// ever become text nodes, so nothing that an agent writes can be markup.

/**
 * `key` names an element among its siblings. `after` is called with it once it is up to date.
 * @typedef {{key?: string, after?: (element: any, isNew: boolean) => void, [name: string]: any}} Props
 * @typedef {{tag: string, props: Props, children: Slot[], element?: Element}} View
 * @typedef {View | string | number | false | null | undefined | Children} Child
 * @typedef {Child[]} Children
 * @typedef {View | {text: string, element?: Text}} Slot
 */

const SVG = new Set(["svg", "path"]);
const LIVE_PROPERTIES = new Set(["value", "checked"]);

/**
 * @param {string} selector A tag and its classes, such as `a.row.done`; by default a `div`.
 * @param {Props | null} [props]
 * @param {Children} children
 * @returns {View}
 */
export function h(selector, props, ...children) {
  const [tag, ...classes] = selector.split(".");
  const names = [...classes, props?.class].filter(Boolean).join(" ");
  return { tag: tag || "div", props: { ...props, class: names || undefined }, children: addSlots([], children) };
}

/**
 * A child that is left out keeps its place as empty text, so that its siblings keep their elements.
 * @type {(slots: Slot[], children: Children) => Slot[]}
 */
function addSlots(slots, children) {
  for (const child of children) {
    if (Array.isArray(child)) addSlots(slots, child);
    else if (child && typeof child === "object") slots.push(child);
    else slots.push({ text: child === false ? "" : String(child ?? "") });
  }
  return slots;
}

/**
 * @param {Element} parent
 * @param {Slot[]} was What `parent` was last patched with.
 * @param {Slot[]} now
 */
export function patch(parent, was, now) {
  /** @type {(() => void)[]} */
  const hooks = [];
  patchChildren(parent, was, now, hooks);
  hooks.forEach((hook) => hook());
}

/** @type {(list: Slot[]) => string[]} */
function identities(list) {
  let position = 0;
  return list.map((slot) => {
    if ("text" in slot) return `#${position++}`;
    return slot.props.key === undefined ? `${slot.tag}#${position++}` : `${slot.tag}=${slot.props.key}`;
  });
}

/** @type {(one: Slot, other: Slot) => boolean} */
function isSameKind(one, other) {
  if ("text" in one || "text" in other) return "text" in one && "text" in other;
  return one.tag === other.tag && one.props.key === other.props.key;
}

/** @type {(parent: Element, was: Slot[], now: Slot[], hooks: (() => void)[]) => void} */
function patchChildren(parent, was, now, hooks) {
  if (was.length === 0) {
    for (const slot of now) parent.appendChild(update(undefined, slot, hooks));
  } else if (was.length === now.length && now.every((slot, at) => isSameKind(was[at], slot))) {
    now.forEach((slot, at) => update(was[at], slot, hooks));
  } else {
    rearrange(parent, was, now, hooks);
  }
}

/** @type {(parent: Element, was: Slot[], now: Slot[], hooks: (() => void)[]) => void} */
function rearrange(parent, was, now, hooks) {
  const old = new Map(identities(was).map((identity, at) => [identity, was[at]]));
  const nodes = identities(now).map((identity, at) => {
    const before = old.get(identity);
    old.delete(identity);
    return update(before, now[at], hooks);
  });
  // Removing first means that kept nodes do not move, which would cost them their focus.
  const kept = new Set(nodes);
  was.forEach(({ element }) => element && !kept.has(element) && element.remove());
  let next = parent.firstChild;
  for (const node of nodes) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

/** @type {(was: Slot | undefined, now: Slot, hooks: (() => void)[]) => Element | Text} */
function update(was, now, hooks) {
  if ("text" in now) {
    now.element = /** @type {Text | undefined} */ (was?.element) ?? document.createTextNode("");
    if (now.element.data !== now.text) now.element.data = now.text;
    return now.element;
  }
  const before = /** @type {View | undefined} */ (was);
  const element = (now.element = before?.element ?? create(now.tag));
  if (before === now) return element;
  patchChildren(element, before?.children ?? [], now.children, hooks);
  for (const name in before?.props) {
    if (!(name in now.props)) set(element, name, undefined);
  }
  for (const name in now.props) {
    if (LIVE_PROPERTIES.has(name) || now.props[name] !== before?.props[name]) set(element, name, now.props[name]);
  }
  const { after } = now.props;
  if (after) hooks.push(() => after(element, !before));
  return element;
}

/** @type {(tag: string) => Element} */
function create(tag) {
  return SVG.has(tag) ? document.createElementNS("http://www.w3.org/2000/svg", tag) : document.createElement(tag);
}

/** @type {(element: any, name: string, value: any) => void} */
function set(element, name, value) {
  if (name === "key" || name === "after") return;
  if (name === "style") element.style.cssText = value ?? "";
  else if (name.startsWith("on") || name === "defaultValue" || name === "defaultChecked") element[name] = value;
  else if (LIVE_PROPERTIES.has(name)) {
    if (element[name] !== value || element.tagName === "OPTION") element[name] = value;
  } else if (value === false || value === null || value === undefined) element.removeAttribute(name);
  else element.setAttribute(name, value === true ? "" : value);
}
