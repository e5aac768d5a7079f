use std::io::Write;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::process::Command;

use super::*;

#[test]
fn a_file_keeps_its_encoding() {
    let utf16 =
        |text: &str, pair: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(pair).collect::<Vec<u8>>();
    let saved = |mark: &str| {
        let (text, marked) = (format!("- [{mark}] é—\r\n"), format!("\u{feff}- [{mark}] é—\r\n"));
        let western = [b"- [", mark.as_bytes(), b"] \xe9\x97\r\n"].concat();
        let wide = [
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(&text, u16::to_le_bytes),
        ];
        [text.into_bytes(), marked.into_bytes(), western].into_iter().chain(wide)
    };
    for (before, after) in saved(" ").zip(saved("x")) {
        let (_folder, path) = file_with(before);
        assert_eq!(load(&path).text, "- [ ] é—\r\n");
        let replaced = change(&mut Replacer::default(), &path, toggle);
        assert_eq!((replaced, fs::read(&path).unwrap()), (Replaced::Written(stamp(&path).unwrap()), after));
    }
}

#[test]
fn any_bytes_survive_and_missing_letters_become_references() {
    let bytes: Vec<u8> = (1..=255).collect();
    let (_folder, path) = file_with(&bytes);
    change(&mut Replacer::default(), &path, |text| format!("{text}实"));
    assert_eq!(fs::read(&path).unwrap(), [&bytes[..], b"&#23454;"].concat());
}

#[test]
fn links_and_modes_survive() {
    let (folder, path) = file_with("- [ ] a\n");
    fs::set_permissions(&path, fs::Permissions::from_mode(0o640)).unwrap();
    let link = folder.path().join("link.md");
    symlink("tasks.md", &link).unwrap();
    change(&mut Replacer::default(), &link, toggle);
    assert_eq!(load(&path).text, "- [x] a\n");
    write_atomic(&link, b"ours").unwrap();
    assert!(link.is_symlink());
    assert_eq!(
        (load(&path).text.as_str(), path.metadata().unwrap().permissions().mode() & 0o777),
        ("ours", 0o640)
    );
    assert_eq!(names(&folder), ["link.md", "tasks.md"]);
}

#[test]
fn whoever_wrote_first_stands() {
    let (folder, path) = file_with("one\n");
    let mut replacer = Replacer::default();
    let was = load(&path);
    for theirs in ["two\n", ""] {
        fs::write(&path, theirs).unwrap();
        assert_eq!(replacer.replace(&path, Some(&was), "ours").unwrap(), Replaced::Changed);
        assert_eq!(replacer.replace(&path, None, "ours").unwrap(), Replaced::Changed);
        assert_eq!(load(&path).text, theirs);
    }
    fs::remove_file(&path).unwrap();
    assert_eq!(replacer.replace(&path, Some(&was), "ours").unwrap(), Replaced::Changed);
    assert!(names(&folder).is_empty());
    assert_eq!(replacer.replace(&path, None, "ours").unwrap(), Replaced::Written(stamp(&path).unwrap()));
}

#[test]
fn an_append_does_not_hold_up_a_write_but_shows_in_the_stamp() {
    let (_folder, path) = file_with("one\n");
    let was = load(&path);
    fs::write(&path, "one\ntwo\n").unwrap();
    let Replaced::Written(written) = Replacer::default().replace(&path, Some(&was), "1\n").unwrap() else {
        panic!()
    };
    assert_eq!(load(&path).text, "1\ntwo\n");
    assert_ne!(Some(written), stamp(&path));
}

#[test]
fn lines_appended_during_constant_replacing_all_survive() {
    let each_opens = r#"i=0; while [ $i -lt 1000 ]; do echo "line $i" >> "$0"; i=$((i+1)); [ $((i%10)) = 0 ] && sleep 0.001; done"#;
    let opens_once = format!(r#"{{ {}; }} >> "$0""#, each_opens.replace(r#" >> "$0""#, ""));
    for script in [each_opens, &opens_once] {
        let (_folder, path) = file_with("- [ ] a\n");
        let mut shell = Command::new("sh").args(["-c", script]).arg(&path).spawn().unwrap();
        let mut replacer = Replacer::default();
        while shell.try_wait().unwrap().is_none() {
            change(&mut replacer, &path, toggle);
        }
        drop(replacer);
        let text = load(&path).text;
        let mut found: Vec<u32> =
            text.lines().skip(1).map(|line| line["line ".len()..].parse().unwrap()).collect();
        found.sort();
        assert_eq!(found, (0..1000).collect::<Vec<_>>());
    }
}

#[test]
fn saves_during_constant_replacing_all_survive() {
    for by_rename in [false, true] {
        let (folder, path) = file_with("- [ ] a\n\nsave 0\n");
        let editor = || {
            for number in 1..=100 {
                let line = format!("save {number}\n");
                let written = if by_rename { folder.path().join("new") } else { path.clone() };
                fs::write(&written, format!("- [ ] a\n\n{line}")).unwrap();
                if by_rename {
                    fs::rename(&written, &path).unwrap();
                }
                std::thread::sleep(Duration::from_micros(number * 20));
                wait_until(|| load(&path).text.ends_with(&line));
            }
        };
        std::thread::scope(|scope| {
            let editor = scope.spawn(editor);
            let mut replacer = Replacer::default();
            while !editor.is_finished() {
                change(&mut replacer, &path, toggle);
            }
        });
        assert_eq!(load(&path).text[5..], *" a\n\nsave 100\n");
    }
}

#[test]
fn a_save_into_the_swapped_out_file_is_merged() {
    for (saved, expected, kept) in [
        ("- [ ] a\n- [ ] B\n- [ ] c\n", "- [x] a\n- [ ] B\n- [ ] c\n", false),
        ("- [ ] a\n- [ ] new\n- [ ] b\n- [ ] c\n", "- [x] a\n- [ ] new\n- [ ] b\n- [ ] c\n", false),
        ("- [ ] A\n- [ ] b\n- [ ] c\n", "- [ ] A\n- [ ] b\n- [ ] c\n", true),
    ] {
        let (folder, path) = file_with("- [ ] a\n- [ ] b\n- [ ] c\n");
        let mut editor = fs::File::options().write(true).open(&path).unwrap();
        let mut replacer = Replacer::default();
        change(&mut replacer, &path, toggle);
        editor.set_len(0).unwrap();
        assert!(replacer.settle().unwrap());
        assert!(load(&path).text.starts_with("- [x] a"));
        editor.write_all(saved.as_bytes()).unwrap();
        wait_until(|| replacer.settle().unwrap() && load(&path).text == expected);
        assert_eq!(names(&folder).contains(&"tasks.md.kept-1".into()), kept);
        drop(editor);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_file_is_held_for_as_long_as_somebody_may_write_to_it() {
    let (_folder, path) = file_with("- [ ] a\n");
    let mut appender = fs::File::options().append(true).open(&path).unwrap();
    let mut replacer = Replacer::default();
    for _ in 0..120 {
        change(&mut replacer, &path, toggle);
    }
    appender.write_all(b"late\n").unwrap();
    drop((appender, replacer));
    assert_eq!(load(&path).text, "- [ ] a\nlate\n");
}
