//! The limits that no flag changes, each with its reason.

use std::time::Duration;

/// Bytes in a request's body: the longest expression fits, with the rest of its document.
pub const MAX_BODY_BYTES: usize = 2 * stepdex::limits::MAX_EXPRESSION_BYTES;

/// Open connections, each of which may hold a body. More wait in the system's queue.
pub const MAX_CONNECTIONS: usize = 512;

/// The wait for a request's headers, after which an idle or stalled connection gives up its place.
pub const HEADER_TIMEOUT: Duration = Duration::from_secs(30);

/// At shutdown, the time beyond that of a query in which to send its result.
pub const DRAIN_TIMEOUT: Duration = Duration::from_secs(5);

/// Values in one completion: more than any menu shows.
pub const MAX_COMPLETIONS: usize = 1000;

/// Events in a user's profile, which is held whole. Only a robot has more.
pub const MAX_PROFILE_EVENTS: usize = 100_000;

/// Characters that a token needs, so that it cannot be guessed over a network.
pub const MIN_TOKEN_LEN: usize = 16;

/// Tries of a request whose files a compaction removes meanwhile. A second is already rare.
pub const MAX_TRIES: usize = 4;
