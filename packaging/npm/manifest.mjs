// Prints a package.json, given `cargo metadata` on stdin: `manifest.mjs` the launcher's, and
// `manifest.mjs linux-x64` that of one platform's binary.

import { json } from "node:stream/consumers";

const NAME = "ralph-loop-cli";
const PLATFORMS = ["darwin-arm64", "darwin-x64", "linux-arm64", "linux-x64"];

/** @typedef {{version: string, description: string, license: string, keywords: string[]}} Crate */

/**
 * @param {Crate} crate
 * @returns {object}
 */
function launcher({ version, description, license, keywords }) {
  return {
    name: NAME,
    version,
    description,
    license,
    keywords,
    bin: { ralph: "bin/ralph" },
    optionalDependencies: Object.fromEntries(PLATFORMS.map((platform) => [`${NAME}-${platform}`, version])),
  };
}

/**
 * @param {Crate} crate
 * @param {string} platform
 * @returns {object}
 */
function binary({ version, license }, platform) {
  const [os, cpu] = platform.split("-");
  return {
    name: `${NAME}-${platform}`,
    version,
    description: `The binary that ${NAME} runs on ${platform}`,
    license,
    os: [os],
    cpu: [cpu],
    libc: os === "linux" ? ["glibc"] : undefined,
    // Yarn would otherwise keep the binary in a zip file, where it cannot run.
    preferUnplugged: true,
  };
}

const [crate] = (await json(process.stdin)).packages;
const platform = process.argv[2];
console.log(JSON.stringify(platform ? binary(crate, platform) : launcher(crate), null, 2));
