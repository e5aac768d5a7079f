//! Keeps the way in which the tests were started from reaching the programs that they start.

use std::sync::Once;

use nix::libc::c_int;
use nix::sys::signal::{SigHandler, Signal, signal};

extern "C" fn do_nothing(_: c_int) {}

/// Under `nohup` or `&` these signals are ignored, which children inherit. A handler they do not.
pub fn stop_passing_on_ignored() {
    static ONCE: Once = Once::new();
    ONCE.call_once(|| {
        for each in [Signal::SIGHUP, Signal::SIGINT, Signal::SIGQUIT] {
            // SAFETY: the handler does nothing, and any other is put back.
            unsafe {
                let before = signal(each, SigHandler::Handler(do_nothing)).unwrap();
                if !matches!(before, SigHandler::SigIgn) {
                    signal(each, before).unwrap();
                }
            }
        }
    });
}
