// Figures and times as text, in the forms that the terminal uses.

/** @param {number} millis */
export function duration(millis) {
  const seconds = Math.floor(Math.max(millis, 0) / 1000);
  const two = (/** @type {number} */ number) => String(Math.floor(number)).padStart(2, "0");
  if (millis > 0 && seconds < 1) return `0.${Math.floor(millis / 100)}s`;
  if (seconds < 60) return `${seconds}s`;
  if (seconds < 3600) return `${Math.floor(seconds / 60)}m ${two(seconds % 60)}s`;
  if (seconds < 86400) return `${Math.floor(seconds / 3600)}h ${two((seconds / 60) % 60)}m`;
  return `${Math.floor(seconds / 86400)}d ${Math.floor(seconds / 3600) % 24}h`;
}

/** @type {(amount: number) => string} */
export const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.01 ? 4 : 2)}`;

const NUMBERS = new Intl.NumberFormat("en");

/** @type {(count: number) => string} */
export const number = (count) => NUMBERS.format(count);

/** @type {(count: number, noun: string) => string} */
export const counted = (count, noun) =>
  `${number(count)} ${noun}${count === 1 ? "" : noun.endsWith("ch") ? "es" : "s"}`;

const TODAY = new Intl.DateTimeFormat(undefined, {
  hour: "2-digit",
  minute: "2-digit",
  second: "2-digit",
  hourCycle: "h23",
});
const EARLIER = new Intl.DateTimeFormat(undefined, {
  month: "short",
  day: "numeric",
  hour: "2-digit",
  minute: "2-digit",
  hourCycle: "h23",
});

/** @param {string} stamp */
export function time(stamp) {
  const date = new Date(stamp);
  if (Number.isNaN(date.getTime())) return "";
  return (date.toDateString() === new Date().toDateString() ? TODAY : EARLIER).format(date);
}

/**
 * Joins the parts that say something.
 * @type {(...parts: (string | false | null | undefined)[]) => string}
 */
export const dotted = (...parts) => parts.filter(Boolean).join(" · ");

/**
 * The same, for short parts: a line breaks only between them.
 * @type {typeof dotted}
 */
export const figures = (...parts) =>
  dotted(...parts.map((part) => part && part.replaceAll(" ", "\u00a0"))).replaceAll(" ·", "\u00a0·");

/** Orders `agent-2` before `agent-10`. */
export const natural = new Intl.Collator("en", { numeric: true }).compare;
