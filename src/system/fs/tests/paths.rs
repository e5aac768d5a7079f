use std::os::unix::fs::symlink;
use std::sync::mpsc;

use super::*;

#[test]
fn only_a_text_file_of_sane_size_is_read() {
    let (folder, path) = file_with("eleven byte");
    let (fifo, wide) = (folder.path().join("fifo"), folder.path().join("wide"));
    nix::unistd::mkfifo(&fifo, nix::sys::stat::Mode::S_IRWXU).unwrap();
    fs::write(&wide, b"\xff\xfea\0b").unwrap();
    for (path, cause) in [(&*path, "limit"), (folder.path(), "folder"), (&fifo, "regular"), (&wide, "UTF-16")]
    {
        assert!(read_text(path, 10).unwrap_err().message.contains(cause), "{cause}");
    }
    assert!(read_text(&folder.path().join("missing"), 10).unwrap().is_none());
}

#[test]
fn a_confined_path_stays_inside() {
    let (outside, _) = file_with("");
    let (folder, _) = file_with("");
    let root = folder.path();
    fs::create_dir(root.join(".git")).unwrap();
    for (link, to) in [
        ("out", outside.path()),
        ("in", root),
        ("git", &root.join(".git")),
        ("dead", &outside.path().join("no")),
    ] {
        symlink(to, root.join(link)).unwrap();
    }
    for path in ["tasks.md", "./new/deep/file", "in/new", "a..b", ".github/ci.yml"] {
        assert_eq!(confine(root, path).unwrap(), root.join(path));
    }
    let lexical = ["", ".", "/a", "C:a", r"\\host\a", "../a", r"a\..\b", ".git/config", "a/.GIT./b", "a\0"];
    for path in lexical.into_iter().chain(["out/new", "out/tasks.md", "git/config", "dead", "dead/"]) {
        assert!(confine(root, path).is_err(), "{path}");
    }
}

#[test]
fn a_watch_sees_every_kind_of_save_and_no_read() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("later/tasks.md");
    let (sender, seen) = mpsc::channel();
    let watched = path.clone();
    let watch = Watch::new(vec![path.clone()], move || drop(sender.send(fs::read_to_string(&watched).ok())));
    let expect = |text: Option<&str>| while seen.recv_timeout(AGES).unwrap().as_deref() != text {};
    write_atomic(&path, b"made").unwrap();
    expect(Some("made"));
    write_atomic(&path, b"renamed").unwrap();
    expect(Some("renamed"));
    fs::write(&path, "in place").unwrap();
    expect(Some("in place"));
    // Each call reads the file, so if reading were a change the calls would never stop.
    wait_until(|| seen.recv_timeout(Duration::from_millis(100)).is_err());
    fs::remove_file(&path).unwrap();
    expect(None);
    drop(watch);
    wait_until(|| seen.try_recv() == Err(mpsc::TryRecvError::Disconnected));
}
