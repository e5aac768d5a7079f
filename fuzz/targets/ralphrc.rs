//! Every statement has a true line number, and settings that are written out again read the same.

#![no_main]

use ralph_fuzz::ralphrc::{Rc, parse};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let environment = |name: &str| (name == "HOME").then(|| "/home/a b".to_owned());
    let rc = parse(text, &environment);
    let lines = 1..=text.split(['\n', '\r']).count();
    assert!(rc.settings.iter().all(|setting| lines.contains(&setting.line)));
    assert!(rc.unread.iter().all(|unread| lines.contains(&unread.line) && !unread.text.is_empty()));

    let pairs = |rc: Rc| rc.settings.into_iter().map(|each| (each.name, each.value)).collect::<Vec<_>>();
    let settings = pairs(rc);
    let quoted = |(name, value): &(String, String)| format!("{name}='{}'\n", value.replace('\'', r"'\''"));
    let written: String = settings.iter().map(quoted).collect();
    assert_eq!(pairs(parse(&written, &environment)), settings, "{text:?}");
});
