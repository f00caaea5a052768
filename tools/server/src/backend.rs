//! What stands behind the routes.

use stepdex::{Answer, Control, Index, Query, Result, Table};

/// Opens an index and answers queries on it. A function that opens an index is one.
///
/// Both calls may block, and are made from many threads at once.
pub trait Backend: Send + Sync + 'static {
    /// The newest snapshot. It is asked for once in each [`refresh`](crate::Options::refresh).
    fn open(&self) -> Result<Index>;

    /// Answers from `index` as [`Index::stream`] does. Rows may also be left in the answer.
    ///
    /// `control` is cancelled when the client has gone or the time is up. After
    /// [`Conflict`](stepdex::Error::Conflict), the query is tried again on a newer snapshot.
    fn query(
        &self,
        index: &Index,
        query: &Query,
        control: &Control,
        rows: &mut dyn FnMut(Table) -> Result<()>,
    ) -> Result<Answer> {
        index.stream(query, control, rows)
    }
}

impl<F: Fn() -> Result<Index> + Send + Sync + 'static> Backend for F {
    fn open(&self) -> Result<Index> {
        self()
    }
}
