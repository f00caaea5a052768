//! Where a read that cannot fail leaves its error.

use std::cell::OnceCell;

use crate::{Error, Result};

#[derive(Default)]
pub(super) struct Damage(OnceCell<Error>);

impl Damage {
    /// The value, if there is one. The first error is kept.
    #[inline(always)]
    pub fn note<T>(&self, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.set(error)).ok()
    }

    pub fn into_error(self) -> Option<Error> {
        self.0.into_inner()
    }
}
