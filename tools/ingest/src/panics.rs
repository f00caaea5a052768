//! Some decoders panic on a damaged file, or on a type that they do not know. That is bad input, and no bug.

use std::cell::Cell;
use std::panic::{self, AssertUnwindSafe};

thread_local! {
    static IS_DECODING: Cell<bool> = const { Cell::new(false) };
}

/// What `decode` gives, or the message of its panic.
pub(crate) fn caught<T>(decode: impl FnOnce() -> T) -> Result<T, String> {
    let was_decoding = IS_DECODING.replace(true);
    let outcome = panic::catch_unwind(AssertUnwindSafe(decode));
    IS_DECODING.set(was_decoding);
    outcome.map_err(|panic| match panic.downcast::<String>() {
        Ok(message) => *message,
        Err(other) => other.downcast_ref::<&str>().unwrap_or(&"no reason given").to_string(),
    })
}

/// Keeps those panics off standard error, since each becomes an error. It changes the whole process's
/// panic hook, so only a program may call it.
pub fn hide_caught_panics() {
    let report = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        if !IS_DECODING.get() {
            report(panic);
        }
    }));
}
