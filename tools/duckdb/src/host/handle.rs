//! Objects of DuckDB's that we must destroy.

use libduckdb_sys as ffi;

pub struct Handle<T> {
    raw: T,
    destroy: unsafe fn(*mut T),
}

impl<T: Copy> Handle<T> {
    /// `raw` must be live and ours, and `destroy` the function for its kind.
    pub unsafe fn new(raw: T, destroy: unsafe fn(*mut T)) -> Handle<T> {
        Handle { raw, destroy }
    }

    pub fn raw(&self) -> T {
        self.raw
    }
}

impl Handle<ffi::duckdb_logical_type> {
    pub fn of_type(id: ffi::DUCKDB_TYPE) -> Self {
        // SAFETY: the new type is ours.
        unsafe {
            Handle::new(ffi::duckdb_create_logical_type(id), ffi::duckdb_destroy_logical_type)
        }
    }
}

impl<T> Drop for Handle<T> {
    fn drop(&mut self) {
        // SAFETY: the promise made to `new`.
        unsafe { (self.destroy)(&raw mut self.raw) }
    }
}
