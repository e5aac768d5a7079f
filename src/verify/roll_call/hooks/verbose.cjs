// Makes Jest and Vitest name each test's result, which neither has a variable for.
// ralph has Node load this through a gate's NODE_OPTIONS.

const TAKEN = "RALPH_ROLL_CALL_TAKEN";

/**
 * @param {string} program
 * @param {string[]} args
 * @returns {string | undefined}
 */
function flagFor(program, args) {
  if (/\/jest(\.js)?$/.test(program)) {
    return "--verbose";
  }
  const hasOwnFormat = args.some((arg) => /^(--reporter=)?(json|junit|tap|tap-flat)$/.test(arg));
  const ownsOutput = hasOwnFormat && !args.some((arg) => arg.startsWith("--outputFile"));
  const isVerbose = args.some((arg) => /^(--reporter=)?verbose$/.test(arg));
  return /\/vitest(\.mjs)?$/.test(program) && !ownsOutput && !isVerbose ? "--reporter=verbose" : undefined;
}

const flag = flagFor(process.argv[1] || "", process.argv.slice(2));
// A runner that a test starts is that test's own affair.
if (flag && !process.env[TAKEN]) {
  process.env[TAKEN] = "1";
  const end = process.argv.indexOf("--");
  process.argv.splice(end < 0 ? process.argv.length : end, 0, flag);
}
