//! The three calls that DuckDB makes of a table function.

use std::collections::HashSet;
use std::ffi::c_void;

use libduckdb_sys as ffi;
use stepdex::Error;

use super::input::Binding;
use super::{c_text, guard, output};
use crate::call::Call;
use crate::chunk::Type;
use crate::functions::Function;
use crate::scan::Scan;

/// A scan, and the type of each vector that it fills, unless that is a column of DuckDB's own.
type State = (Scan, Vec<Option<Type>>);

pub unsafe extern "C" fn bind(info: ffi::duckdb_bind_info) {
    // SAFETY: `info` is live, and `register` made its extra info a `Function`.
    unsafe {
        let outcome = guard(|| {
            let function = &*ffi::duckdb_bind_get_extra_info(info).cast::<Function>();
            let call = bind_call(&Binding::new(info), function)?;
            declare_columns(info, &call);
            ffi::duckdb_bind_set_bind_data(info, boxed(call), Some(free::<Call>));
            Ok::<_, Error>(())
        });
        outcome.unwrap_or_else(|message| ffi::duckdb_bind_set_error(info, message.as_ptr()));
    }
}

fn bind_call(binding: &Binding, function: &'static Function) -> stepdex::Result<Call> {
    // Files are mapped, so DuckDB's file system does not see them and cannot refuse them.
    if binding.setting(c"enable_external_access")? != true {
        return Err(Error::Query(
            "stepdex cannot read files: enable_external_access is off".into(),
        ));
    }
    let threads = binding.setting(c"threads")?.as_u64().unwrap_or(0);
    Call::bind(function, binding.arguments(function)?, threads as usize)
}

unsafe fn declare_columns(info: ffi::duckdb_bind_info, call: &Call) {
    // To DuckDB, names that differ only in case are the same.
    let mut taken = HashSet::new();
    for column in call.columns() {
        let mut name = column.name.clone();
        while !taken.insert(name.to_ascii_lowercase()) {
            name.push('_');
        }
        let (name, kind) = (c_text(&name), output::logical_type(column.kind));
        // SAFETY: `info` is live, and DuckDB copies the rest.
        unsafe { ffi::duckdb_bind_add_result_column(info, name.as_ptr(), kind.raw()) };
    }
    if let Some(rows) = call.row_count() {
        // SAFETY: `info` is live. A write before the scan would change the count.
        unsafe { ffi::duckdb_bind_set_cardinality(info, rows as u64, false) };
    }
}

pub unsafe extern "C" fn start(info: ffi::duckdb_init_info) {
    // SAFETY: `info` is live, and `bind` made its bind data a `Call`.
    unsafe {
        let outcome = guard(|| {
            let call = &*ffi::duckdb_init_get_bind_data(info).cast::<Call>();
            let projection: Vec<usize> = (0..ffi::duckdb_init_get_column_count(info))
                .map(|at| ffi::duckdb_init_get_column_index(info, at) as usize)
                .collect();
            let kinds = projection.iter().map(|&at| Some(call.columns().get(at)?.kind)).collect();
            let state: State = (call.scan(projection)?, kinds);
            ffi::duckdb_init_set_init_data(info, boxed(state), Some(free::<State>));
            Ok::<_, Error>(())
        });
        outcome.unwrap_or_else(|message| ffi::duckdb_init_set_error(info, message.as_ptr()));
    }
}

pub unsafe extern "C" fn next(info: ffi::duckdb_function_info, vectors: ffi::duckdb_data_chunk) {
    // SAFETY: both are live, and `start` made the init data the `State` for these vectors.
    unsafe {
        let outcome = guard(|| {
            let (scan, kinds) = &*ffi::duckdb_function_get_init_data(info).cast::<State>();
            match scan.next()? {
                Some(chunk) => output::write(&chunk, kinds, vectors),
                None => ffi::duckdb_data_chunk_set_size(vectors, 0),
            }
            Ok::<_, Error>(())
        });
        outcome.unwrap_or_else(|message| ffi::duckdb_function_set_error(info, message.as_ptr()));
    }
}

/// DuckDB may use and free it on any thread.
fn boxed<T: Send + Sync>(data: T) -> *mut c_void {
    Box::into_raw(Box::new(data)).cast()
}

unsafe extern "C" fn free<T>(data: *mut c_void) {
    // SAFETY: it came from `boxed::<T>`, and DuckDB frees it once.
    drop(unsafe { Box::from_raw(data.cast::<T>()) });
}
