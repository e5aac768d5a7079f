//! Any report gives counts that add up, and feedback of a size that a prompt can hold.

#![no_main]

libfuzzer_sys::fuzz_target!(|xml: &str| {
    let report = ralph_fuzz::verify::junit::parse(xml);
    assert!(report.counts.failed + report.counts.skipped <= report.counts.tests);
    assert!(report.counts.tests <= xml.matches("<testcase").count());
    assert_eq!(report.failures.len(), report.counts.failed.min(10));
    assert!(report.to_string().len() < 4000 * (1 + report.failures.len()));
});
