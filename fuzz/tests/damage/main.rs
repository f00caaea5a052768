//! Damage gives an error or the right answer, and never a panic.

mod accidents;
mod findings;
mod targets;

use stepdex::Result;

#[track_caller]
fn assert_fails<T>(result: Result<T>, code: &str, words: &str) {
    let Err(error) = result else { panic!("no error, where one with {words:?} was due") };
    assert!(error.code() == code && error.to_string().contains(words), "{error:?}, not {words:?}");
}

/// Handing work between threads would take longer than the work.
fn on_one_thread(work: impl FnOnce() + Send) {
    rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap().install(work);
}
