//! A faulty reply finishes nothing, and neither does one that is quoted, fenced or an echo.

#![no_main]

use ralph_fuzz::agent::reply::{blocks, for_a_person, parse};

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [text, prompt, phrase] = ralph_fuzz::parts(input).map(String::from_utf8_lossy);
    let phrase = Some(&*phrase).filter(|phrase| !phrase.is_empty());
    let reply = parse(&text, &prompt, phrase);
    assert!(reply.problems.is_empty() || reply.promise.is_none() && reply.items.is_empty());
    assert!(reply.items.iter().all(|item| !item.title.is_empty() && !item.title.contains('\n')));
    assert!(for_a_person(&text).len() <= text.len() + "…".len());
    let mut read_to = 0;
    for block in blocks(&text) {
        assert!(block.span.start >= read_to && block.text.len() <= text[block.span.clone()].len());
        read_to = block.span.end;
    }

    let quoted: String = text.split(['\n', '\r']).map(|line| format!("> {line}\n")).collect();
    let fence = "`".repeat(text.matches('`').count() + 3);
    let fenced = format!("{fence}\n{text}\n{fence}\n");
    for (how, reply) in [
        ("a quote", parse(&quoted, "", phrase)),
        ("a fence", parse(&fenced, "", phrase)),
        ("an echo", parse(text.trim(), text.trim(), phrase)),
    ] {
        assert!(reply.promise.is_none() && reply.items.is_empty(), "{how} counts: {text:?}");
    }
    if !text.contains('\r') {
        let (unix, windows) = (parse(&text, "", phrase), parse(&text.replace('\n', "\r\n"), "", phrase));
        assert_eq!((unix.promise, unix.items), (windows.promise, windows.items), "CRLF differs: {text:?}");
    }
});
