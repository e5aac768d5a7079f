// A night's work on a small shop, for the review screen: two items wait, and five have landed.

import { spawnSync } from "node:child_process";

import { commit, write } from "./support.mjs";

const DONE = "\n<promise>DONE</promise>";

const CART = `"""What a basket costs. All amounts are in cents."""

SHIPPING = 495
FREE_SHIPPING_FROM = 5000


def subtotal(lines):
    return sum(price * count for price, count in lines)


def shipping(lines):
    return 0 if subtotal(lines) > FREE_SHIPPING_FROM else SHIPPING


def total(lines):
    return subtotal(lines) + shipping(lines)
`;

const CART_TESTS = `import unittest

from shop.cart import shipping, total


class Cart(unittest.TestCase):
    def test_shipping_at_the_threshold(self):
        self.assertEqual(shipping([(2500, 2)]), 495)

    def test_total(self):
        self.assertEqual(total([(1000, 1)]), 1495)
`;

// It fails once after the rates have arrived, as a test that depends on the network might.
const RATE_TESTS = `import os
import unittest


class Rates(unittest.TestCase):
    def test_rates_refresh(self):
        mark = os.path.join(os.environ["HOME"], "refreshed")
        if os.path.exists("shop/rates.py") and not os.path.exists(mark):
            open(mark, "w").close()
            self.fail("timed out")
`;

const coupon = (amount) => `def discount(cents, percent):
    """The price after a coupon."""
    return ${amount}
`;

const step = (item, write, reply, when = {}) => ({ when: { item, ...when }, write, reply: reply + DONE, cost: 0.31 });

const STEPS = [
  { when: { item: "C-3", stage: "review", prompt: "ValueError" }, reply: DONE, cost: 0.06 },
  { when: { item: "C-3", stage: "review" }, reply: "An **empty** postcode raises `IndexError`.", cost: 0.06 },
  { when: { stage: "review" }, reply: DONE, cost: 0.06 },
  step("C-1", { "docs/returns.md": "# Returns\n\nYou may return an order within 30 days.\n" }, "Written."),
  step("C-2", {}, "It was gone already."),
  step(
    "C-3",
    { "shop/post.py": "def zone(code):\n    if not code:\n        raise ValueError\n    return code[0]\n" },
    "Mended.",
    {
      prompt: "IndexError",
    },
  ),
  step("C-3", { "shop/post.py": "def zone(code):\n    return code[0]\n" }, "The first digit is the zone."),
  step("C-4", { "shop/rates.py": 'RATES = {"EUR": 1.0, "SEK": 11.2}\n' }, "The rates are cached."),
  step("C-5", { "shop/orders.py": 'def number(serial):\n    return f"{serial:06}"\n' }, "Padded to six digits."),
  step("F-1", { "shop/coupon.py": coupon("cents * (100 - percent) // 100") }, "It rounds down now.", {
    prompt: "In shop/coupon.py:3\n",
  }),
  step("F-1", { "shop/coupon.py": coupon("cents * (100 - percent) / 100") }, "A coupon takes its percentage off."),
  step(
    "F-2",
    {
      "shop/cart.py": CART.replace("> FREE", ">= FREE"),
      "tests/test_cart.py": CART_TESTS.replace("2)]), 495", "2)]), 0"),
    },
    "A basket of exactly $50 now ships free.\n<tests>The old test expected a fee at exactly $50.</tests>",
  ),
];

export const FLOW = ".ralph-flow/shop";

/** Runs ralph to its end, and gives its exit code. */
export const run = (...args) => spawnSync(process.env.RALPH, args, { stdio: ["ignore", "ignore", "inherit"] }).status;

export function night() {
  const loops = {
    chores: { prompt: "prompt.md", tracker: "chores.md" },
    features: { prompt: "prompt.md", tracker: "features.md", approval: true },
  };
  const gate = "/usr/bin/python3 -B -m unittest discover -v -s tests -t .";
  const flow = { version: 2, agent: { cli: "script", script: "script.yaml" }, gate, review: true, loops };
  write(`${FLOW}/ralphflow.yaml`, JSON.stringify(flow, null, 2));
  write(`${FLOW}/script.yaml`, JSON.stringify({ steps: STEPS }));
  write(`${FLOW}/prompt.md`, "Do the work.\n");
  write(
    `${FLOW}/chores.md`,
    `- [ ] C-1: Describe the returns policy
- [ ] C-2: Remove the old checkout flag
- [ ] C-3: Find the zone of a postcode
- [ ] C-4: Cache the exchange rates
- [ ] C-5: Pad order numbers
`,
  );
  write(
    `${FLOW}/features.md`,
    `- [ ] F-1: Take percentage coupons
- [ ] F-2: Ship free from exactly $50
  The banner says "free shipping from $50", but \`shipping()\` still charges at **exactly** $50.
`,
  );
  write("shop/__init__.py", "");
  write("shop/cart.py", CART);
  write("tests/__init__.py", "");
  write("tests/test_cart.py", CART_TESTS);
  write("tests/test_rates.py", RATE_TESTS);
  commit();
  return run("run");
}
