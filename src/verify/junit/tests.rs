use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

/// The same failed comparison of `A` with `a`, as each runner reports it.
const PYTEST: &str = r#"<?xml version="1.0" encoding="utf-8"?><testsuites><testsuite name="pytest">
<testcase classname="test_slug" name="test_lower"><failure message="AssertionError: assert 'A' == 'a'&#10;  &#10;  - a">def test_lower():
&gt;       assert slug("A") == "a"
E       AssertionError: assert 'A' == 'a'

test_slug.py:4: AssertionError</failure></testcase></testsuite></testsuites>"#;

const VITEST: &str = r#"<testsuites><testsuite><testcase classname="a.test.js" name="slug &gt; lower">
<failure message="expected &apos;A&apos; to be &apos;a&apos; // Object.is equality" type="AssertionError">
AssertionError: expected &apos;A&apos; to be &apos;a&apos; // Object.is equality

 ❯ a.test.js:3:17
</failure></testcase></testsuite></testsuites>"#;

const JEST: &str = r#"<testsuites><testsuite><testcase classname="slug lower" name="slug lower">
<failure>Error: expect(received).toBe(expected) // Object.is equality

Expected: &quot;a&quot;
Received: &quot;A&quot;
    at Object.toBe (/app/a.test.js:3:17)
    at run (/app/node_modules/jest-circus/build/jestAdapterInit.js:789:3)</failure></testcase></testsuite></testsuites>"#;

const NEXTEST: &str = r#"<testsuites><testsuite><testcase name="lower" classname="slug">
<failure message="thread &apos;lower&apos; (387) panicked at src/lib.rs:3:5">thread &apos;lower&apos; (387) panicked at src/lib.rs:3:5:
assertion `left == right` failed
  left: &quot;A&quot;
 right: &quot;a&quot;
stack backtrace:
   0: __rustc::rust_begin_unwind</failure><system-out>running 1 test</system-out></testcase></testsuite></testsuites>"#;

const SUREFIRE: &str = r#"<testsuite name="SlugTest"><testcase name="lower" classname="SlugTest">
<failure message="expected: &lt;a&gt; but was: &lt;A&gt;"><![CDATA[org.opentest4j.AssertionFailedError: expected: <a> but was: <A>
	at org.junit.jupiter.api.Assertions.assertEquals(Assertions.java:1145)
	at SlugTest.lower(SlugTest.java:3)
]]></failure></testcase></testsuite>"#;

#[test]
fn each_runners_failure_gives_its_name_place_and_values() {
    for (xml, heading, quote) in [
        (PYTEST, "test_slug test_lower (test_slug.py:4)\n   AssertionError: assert", "'"),
        (VITEST, "a.test.js slug > lower (a.test.js:3)\n   expected 'A' to be", "'"),
        (JEST, "slug lower (/app/a.test.js:3)\n   Error: expect(received)", "\""),
        (NEXTEST, "slug lower (src/lib.rs:3)\n   thread 'lower'", "\""),
        (SUREFIRE, "SlugTest lower (SlugTest.java:3)\n   expected: <a> but was: <A>", ""),
    ] {
        let text = parse(xml).to_string();
        assert!(text.starts_with(&format!("1 of 1 tests failed\n\n1. {heading}")), "{text}");
        assert!(
            text.ends_with(&format!("expected: {quote}a{quote}\n   actual:   {quote}A{quote}")),
            "{text}"
        );
        assert!(!text.contains("node_modules") && !text.contains("unwind"), "{text}");
        assert_eq!(parse(&xml.replace('\n', "\r\n")).to_string(), text);
    }
}

#[test]
fn errors_count_as_failures_and_retried_flakes_do_not() {
    let report = parse(
        r#"<testsuite><testsuite><testcase name="a"/><testcase name="b"><skipped/></testcase></testsuite>
        <testcase name="c"><flakyFailure message="once"/></testcase>
        <testcase name="d" file="d.py" line="7"><error message="assert 1 != 1 &nbsp;">R & D</error><failure/></testcase></testsuite>"#,
    );
    assert_eq!(report.counts, TestCounts { tests: 4, failed: 1, skipped: 1 });
    assert_eq!(report.to_string(), "1 of 4 tests failed\n\n1. d (d.py:7)\n   assert 1 != 1 &nbsp;");
}

#[test]
fn a_report_that_is_cut_short_gives_what_it_has() {
    let report = parse(&NEXTEST[..NEXTEST.find("stack backtrace").unwrap()]);
    assert_eq!(report.failures[0].expected.as_deref(), Some("\"a\""));
    assert_eq!(report.problem.as_deref(), Some("it ends early"));
}

#[test]
fn nesting_and_messages_are_bounded() {
    assert_eq!(parse(&"<a>".repeat(100_000)).problem.as_deref(), Some("it is nested more than 64 deep"));
    let long = format!("<testcase name='{0}'><failure message='{0}'/></testcase>", "é".repeat(50_000));
    assert!(parse(&long).to_string().len() < 1500);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn a_damaged_report_never_gains_failures(
        xml in prop::sample::select(vec![PYTEST, VITEST, JEST, NEXTEST, SUREFIRE]),
        (from, length) in (0..600_usize, 0..60_usize),
        junk in "[<>&\"'/;é\0]{0,4}",
    ) {
        let (from, to) = (xml.floor_char_boundary(from), xml.floor_char_boundary(from + length));
        let report = parse(&format!("{}{junk}{}", &xml[..from], &xml[to..]));
        prop_assert!(report.counts.failed <= 1 && report.failures.len() == report.counts.failed);
    }
}
