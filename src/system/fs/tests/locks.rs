use std::time::SystemTime;

use super::*;

#[test]
fn a_lock_has_one_holder() {
    let (folder, counter) = file_with("0");
    let path = folder.path().join("state/lock");
    let count = || {
        for _ in 0..25 {
            let lock = Lock::acquire(&path, AGES).unwrap();
            assert!(lock.is_ours() && Lock::try_acquire(&path).unwrap().is_none());
            let seen: u32 = load(&counter).text.parse().unwrap();
            fs::write(&counter, (seen + 1).to_string()).unwrap();
        }
    };
    std::thread::scope(|scope| (0..8).for_each(|_| drop(scope.spawn(count))));
    assert_eq!(load(&counter).text, "200");
}

#[test]
fn a_frozen_holder_is_displaced_and_can_tell() {
    let (_folder, path) = file_with("");
    let frozen = Lock::acquire(&path, AGES).unwrap();
    let next = Lock::acquire(&path, Duration::from_millis(20)).unwrap();
    assert!(next.is_ours() && !frozen.is_ours());
    drop(frozen);
    assert!(Lock::try_acquire(&path).unwrap().is_none());
}

#[test]
fn the_echo_lock_waits_for_an_agent_and_cleans_up() {
    let (_folder, path) = file_with("agent-1 2026-01-01T00:00:00Z\n");
    std::thread::scope(|scope| {
        let waiter = scope.spawn(|| EchoLock::acquire(&path, "ralph", AGES).unwrap());
        std::thread::sleep(Duration::from_millis(30));
        assert!(!waiter.is_finished());
        fs::remove_file(&path).unwrap();
        let _lock = waiter.join().unwrap();
        assert!(load(&path).text.starts_with("ralph 20"));
    });
    assert!(!path.exists());
}

#[test]
fn an_abandoned_echo_lock_is_cleared() {
    let year = Duration::from_secs(365 * 24 * 3600);
    let now = SystemTime::now();
    for (content, written, stale) in [
        ("agent-1 then\n", now - 2 * year, year),
        ("ralph now\nheld by ralph\n", now, year),
        ("", now - AGES, year),
        ("agent-1 with a wrong clock\n", now + year, Duration::from_millis(20)),
    ] {
        let (_folder, path) = file_with(content);
        fs::File::open(&path).unwrap().set_modified(written).unwrap();
        let lock = EchoLock::acquire(&path, "me", stale).unwrap();
        assert!(load(&path).text.starts_with("me "));
        fs::write(&path, "agent-2 now\n").unwrap();
        drop(lock);
        assert!(path.exists(), "a lock that an agent took over is left to it");
    }
}
