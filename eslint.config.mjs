// `.ci/run` installs eslint outside the checkout, and names its packages in NODE_PATH.

import { createRequire } from "node:module";

const require = createRequire(import.meta.url);
const [js, globals] = [require("@eslint/js"), require("globals")];

export default [
  js.configs.recommended,
  { rules: { eqeqeq: "error", "prefer-const": ["error", { destructuring: "all" }], "no-var": "error" } },
  { files: ["src/**/*.js"], languageOptions: { globals: globals.browser } },
  { files: ["src/**/*.cjs"], languageOptions: { globals: globals.node } },
  // Functions that the tests hand to the browser use its globals.
  { files: ["**/*.mjs"], languageOptions: { globals: { ...globals.node, ...globals.browser } } },
];
