// A night's work is reviewed from the keyboard: read, commented on, approved, refined and undone.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";

import { FLOW, night, run } from "./night.mjs";
import { dashboard, eventually, inBrowser, read } from "./support.mjs";

assert.equal(night(), 3);

const scene = async (page, { dialog, press, sees, follow }) => {
  const queue = page.getByRole("navigation", { name: "To review" });
  const keys = async (...names) => {
    for (const name of names) await page.keyboard.press(name);
  };
  const reading = (id) => page.getByRole("article", { name: `Review of ${id}` });
  const armed = (id, name) => reading(id).getByRole("button", { name, exact: true, disabled: false }).waitFor();
  const focused = () => page.locator("textarea:focus").waitFor();

  await sees("About its tests: The old test expected a fee");
  await follow("Review");
  await reading("F-2").waitFor();
  assert.deepEqual(await queue.locator(".entry .id").allInnerTexts(), [
    "F-2",
    "F-1",
    "C-3",
    "C-4",
    "C-2",
    "C-1",
    "C-5",
  ]);
  await sees("The old test expected a fee", reading("F-2"));
  await sees("gate passed", reading("F-2"));
  assert.deepEqual(await reading("F-2").locator(".diff .path").allInnerTexts(), ["tests/test_cart.py", "shop/cart.py"]);
  await sees("0 if subtotal(lines) >= FREE", reading("F-2"));

  assert.equal(
    await reading("F-2")
      .locator(".bubble")
      .getByText(/<tests>|expected a fee|git show/)
      .count(),
    0,
  );
  await sees("now ships free", reading("F-2").locator(".bubble"));

  // A letter of a word decides nothing, wherever in the word it stands.
  await armed("F-2", "Approve");
  for (const word of ["you", "why"]) {
    await page.evaluate(
      (text) => [...text].forEach((key) => dispatchEvent(new KeyboardEvent("keydown", { key }))),
      word,
    );
    await sees("The y came among other letters");
    await page.reload();
    await armed("F-2", "Approve");
  }

  // Work that cannot be read cannot be approved.
  for (const address of [/\/changes\?/, /\/diff\?/]) {
    await page.route(address, (route) => route.fulfill({ status: 500, json: { error: "git failed" } }));
    await page.reload();
    await sees("Some of the work did not load");
    // Approve is also disabled for the first 600 ms.
    await page.waitForTimeout(800);
    assert.ok(await page.getByRole("button", { name: "Approve" }).isDisabled());
    await page.unroute(address);
    await press("Try again");
    await armed("F-2", "Approve");
  }

  // Nor can work whose diffs are still on their way.
  const held = [];
  await page.route(/\/diff\?/, (route) => held.push(route));
  await page.reload();
  await eventually("both diffs are asked for", () => held.length === 2);
  await page.waitForTimeout(800);
  assert.ok(await page.getByRole("button", { name: "Approve" }).isDisabled());
  await Promise.all(held.map((route) => route.continue()));
  await armed("F-2", "Approve");
  await page.unroute(/\/diff\?/);
  await page.reload();

  // The second press comes before anyone could have read the next item.
  await armed("F-2", "Approve");
  await keys("y");
  await page.waitForFunction(() => {
    if (!document.querySelector('[aria-label="Review of F-1"]')) return false;
    return dispatchEvent(new KeyboardEvent("keydown", { key: "y" })) || true;
  });

  await sees("def discount", reading("F-1"));
  await keys("]", "ArrowDown");
  const focusAfterC = () => {
    dispatchEvent(new KeyboardEvent("keydown", { key: "c" }));
    return document.activeElement.ariaLabel;
  };
  assert.equal(await page.evaluate(focusAfterC), "Comment on shop/coupon.py:1");
  await page.keyboard.type("Name it apply_coupon");
  await keys("Escape", "ArrowDown", "ArrowDown", "c");
  await focused();
  await page.keyboard.type("Cents stay whole");
  await page.reload();
  assert.equal(await page.getByLabel("Comment on shop/coupon.py:3").inputValue(), "Cents stay whole");

  await armed("F-1", "Approve");
  await keys("y");
  await sees("no agent sees it", dialog);
  await press("Cancel", dialog);
  await dialog.waitFor({ state: "detached" });
  await keys("r");
  await page.keyboard.type("Nearly there.");
  await keys("Control+Enter");

  await sees("An empty postcode raises IndexError", reading("C-3"));
  await keys("n");
  await sees("test_rates_refresh", reading("C-4"));
  await keys("n");
  await sees("No changes to show", reading("C-2"));
  await keys("n");
  await armed("C-1", "Undo");
  await sees("+# Returns");
  await page.keyboard.type("cCall it Refunds");
  await keys("Escape");
  await page.keyboard.type("rIt is 14 days.");
  await keys("Escape", "u");
  await sees("It is 14 days.", dialog);
  await press("Undo", dialog);
  await reading("C-5").waitFor();
  assert.ok(!existsSync("docs/returns.md"));
  assert.match(read(`${FLOW}/chores.md`), /- \[ \] C-1[^]*It is 14 days[^]*Call it Refunds[^]*C-2/);

  // Work that has landed is reopened with its comments.
  await page.getByRole("button", { name: "Comment on line 2" }).click();
  await focused();
  await page.keyboard.type("Eight digits");
  await press("Refine with 1 comment");
  await sees("You have read it all");
  assert.match(read(`${FLOW}/chores.md`), /- \[ \] C-5[^]*In shop\/orders.py:2[^]*Eight digits/);

  assert.equal(run("run"), 3);
  assert.match(read("shop/cart.py"), />= FREE/);
  const prompts = execFileSync("grep", ["-rhs", "-A8", "Nearly there", "--include=*.log", ".ralph-flow", ".git"], {
    encoding: "utf8",
  });
  assert.match(
    prompts,
    /In shop\/coupon.py:1\n.*\+def discount.*\n.*apply_coupon\n.*\n.*coupon.py:3\n.*\n.*Cents stay whole/,
  );

  await follow("F-1", queue);
  await sees("(100 - percent) // 100", reading("F-1"));
  await press("Approve");
  await eventually("the answer is written", () => read(`${FLOW}/features.md`).includes("continue\n"));
  assert.equal(run("run"), 0);
  assert.match(read("shop/coupon.py"), /\/\/ 100/);
};
await inBrowser((await dashboard()).url, scene, { expected: /status of 500/ });
