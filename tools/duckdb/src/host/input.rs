//! DuckDB's arguments and settings, as JSON.

use std::ffi::{CStr, c_char};
use std::{ptr, slice};

use libduckdb_sys as ffi;
use serde_json::Value;
use stepdex::{Error, Result};

use super::c_text;
use super::handle::Handle;
use crate::call::Arguments;
use crate::functions::Function;

const NUMBERS: [ffi::DUCKDB_TYPE; 11] = [
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_TINYINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_SMALLINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_INTEGER,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_UTINYINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_USMALLINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_UINTEGER,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_UBIGINT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_FLOAT,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE,
    ffi::DUCKDB_TYPE_DUCKDB_TYPE_DECIMAL,
];

/// A call that DuckDB is binding.
pub struct Binding(ffi::duckdb_bind_info);

impl Binding {
    /// `info` must outlive it.
    pub unsafe fn new(info: ffi::duckdb_bind_info) -> Binding {
        Binding(info)
    }

    pub fn arguments(&self, function: &Function) -> Result<Arguments> {
        let positional = ["path"].into_iter().chain(function.positional).zip(0..);
        // SAFETY: the call is live, and the value is ours.
        let at = |place| unsafe { json(ffi::duckdb_bind_get_parameter(self.0, place)) };
        // SAFETY: the same.
        let named = |name| unsafe {
            json(ffi::duckdb_bind_get_named_parameter(self.0, c_text(name).as_ptr()))
        };
        let positional = positional.map(|(name, place)| Ok((name.to_owned(), at(place)?)));
        let named = function.named.iter().map(|&name| Ok((name.to_owned(), named(name)?)));
        positional.chain(named).collect::<Result<_>>().map(Arguments)
    }

    /// `name` must be one of DuckDB's own settings.
    pub fn setting(&self, name: &CStr) -> Result<Value> {
        // SAFETY: the call is live, and the context and the value are ours.
        unsafe {
            let mut context = ptr::null_mut();
            ffi::duckdb_table_function_get_client_context(self.0, &raw mut context);
            let _owner = Handle::new(context, ffi::duckdb_destroy_client_context);
            let scope = ptr::null_mut();
            json(ffi::duckdb_client_context_get_config_option(context, name.as_ptr(), scope))
        }
    }
}

/// Converts and destroys `value`, which must be null or ours.
///
/// Dates, times and intervals become their text, which stepdex reads.
unsafe fn json(value: ffi::duckdb_value) -> Result<Value> {
    if value.is_null() {
        return Ok(Value::Null);
    }
    // SAFETY: `value` is live, and each getter suits its type. The type belongs to the value.
    unsafe {
        let _owner = Handle::new(value, ffi::duckdb_destroy_value);
        // Reading a NULL throws a C++ exception, which would abort the host.
        if ffi::duckdb_is_null_value(value) {
            return Ok(Value::Null);
        }
        let kind = ffi::duckdb_get_value_type(value);
        Ok(match ffi::duckdb_get_type_id(kind) {
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN => ffi::duckdb_get_bool(value).into(),
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_LIST => (0..ffi::duckdb_get_list_size(value))
                .map(|at| json(ffi::duckdb_get_list_child(value, at)))
                .collect::<Result<_>>()?,
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_STRUCT => (0..ffi::duckdb_struct_type_child_count(kind))
                .map(|at| {
                    let name = text(ffi::duckdb_struct_type_child_name(kind, at));
                    Ok((name, json(ffi::duckdb_get_struct_child(value, at))?))
                })
                .collect::<Result<_>>()?,
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR => whole_text(value).into(),
            // The C API cannot read its items, and its text would pass for one of them.
            ffi::DUCKDB_TYPE_DUCKDB_TYPE_ARRAY => {
                return Err(Error::Query(
                    "an argument is an ARRAY; cast it to a list, as in ::VARCHAR[]".into(),
                ));
            }
            id => {
                let text = text(ffi::duckdb_get_varchar(value));
                let number = text.parse().ok().filter(|_| NUMBERS.contains(&id));
                number.map_or(Value::String(text), Value::Number)
            }
        })
    }
}

/// The text of a live `VARCHAR`. Only a vector gives its length, and so what follows a NUL.
unsafe fn whole_text(value: ffi::duckdb_value) -> String {
    // SAFETY: the vector is ours, and holds one string of the value's type until it is destroyed.
    unsafe {
        let vector = ffi::duckdb_create_vector(ffi::duckdb_get_value_type(value), 1);
        let _owner = Handle::new(vector, ffi::duckdb_destroy_vector);
        ffi::duckdb_vector_reference_value(vector, value);
        let string = ffi::duckdb_vector_get_data(vector).cast::<ffi::duckdb_string_t>();
        let len = ffi::duckdb_string_t_length(*string) as usize;
        let bytes = slice::from_raw_parts(ffi::duckdb_string_t_data(string).cast(), len);
        String::from_utf8_lossy(bytes).into_owned()
    }
}

/// Copies and frees `string`, which DuckDB must have allocated for us.
unsafe fn text(string: *const c_char) -> String {
    // SAFETY: the caller's promise.
    unsafe { ffi::DuckDbString::from_ptr(string) }.to_string_lossy().into_owned()
}
