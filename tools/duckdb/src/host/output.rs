//! Filling DuckDB's vectors.

use libduckdb_sys as ffi;

use super::chunk_rows;
use super::handle::Handle;
use crate::chunk::{Chunk, DECIMAL_DIGITS, Type, Value};

pub fn logical_type(kind: Type) -> Handle<ffi::duckdb_logical_type> {
    Handle::of_type(match kind {
        Type::Varchar => ffi::DUCKDB_TYPE_DUCKDB_TYPE_VARCHAR,
        Type::Bigint => ffi::DUCKDB_TYPE_DUCKDB_TYPE_BIGINT,
        Type::Double => ffi::DUCKDB_TYPE_DUCKDB_TYPE_DOUBLE,
        Type::Boolean => ffi::DUCKDB_TYPE_DUCKDB_TYPE_BOOLEAN,
        Type::Microseconds => ffi::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ,
        Type::Nanoseconds => ffi::DUCKDB_TYPE_DUCKDB_TYPE_TIMESTAMP_TZ_NS,
        // SAFETY: the new type is ours.
        Type::Decimal { scale } => unsafe {
            let decimal = ffi::duckdb_create_decimal_type(DECIMAL_DIGITS, scale);
            return Handle::new(decimal, ffi::duckdb_destroy_logical_type);
        },
    })
}

/// `vectors` must be live, with one vector for each of `kinds`, of that type if it is known.
pub unsafe fn write(chunk: &Chunk, kinds: &[Option<Type>], vectors: ffi::duckdb_data_chunk) {
    assert!(chunk.rows <= chunk_rows());
    for ((values, &kind), at) in chunk.columns.iter().zip(kinds).zip(0..) {
        // SAFETY: the caller's promise, and no more rows than a vector holds.
        unsafe {
            let vector = ffi::duckdb_data_chunk_get_vector(vectors, at);
            write_column(&values[..chunk.rows], &chunk.text, kind, vector);
        }
    }
    // SAFETY: as above.
    unsafe { ffi::duckdb_data_chunk_set_size(vectors, chunk.rows as u64) };
}

/// `vector` must be of type `kind`, and have room for `values`.
unsafe fn write_column(
    values: &[Value],
    texts: &str,
    kind: Option<Type>,
    vector: ffi::duckdb_vector,
) {
    use Type::{Bigint, Boolean, Decimal, Double, Microseconds, Nanoseconds, Varchar};

    // SAFETY: each value is written only as what DuckDB stores for the vector's type.
    unsafe {
        ffi::duckdb_vector_ensure_validity_writable(vector);
        let validity = ffi::duckdb_vector_get_validity(vector);
        let data = ffi::duckdb_vector_get_data(vector);
        for (row, value) in values.iter().enumerate() {
            match (value, kind) {
                (Value::Null, _) => ffi::duckdb_validity_set_row_invalid(validity, row as u64),
                (Value::Text(place), Some(Varchar)) => {
                    // The "unsafe" call leaves out the check that this is UTF-8.
                    let text = &texts[place.clone()];
                    let (start, len) = (text.as_ptr().cast(), text.len() as u64);
                    ffi::duckdb_unsafe_vector_assign_string_element_len(
                        vector, row as u64, start, len,
                    );
                }
                (&Value::Integer(number), Some(Bigint | Microseconds | Nanoseconds)) => {
                    data.cast::<i64>().add(row).write(number);
                }
                (&Value::Float(number), Some(Double)) => data.cast::<f64>().add(row).write(number),
                (&Value::Flag(flag), Some(Boolean)) => data.cast::<bool>().add(row).write(flag),
                (&Value::Scaled(digits), Some(Decimal { .. })) => {
                    let (lower, upper) = (digits as u64, (digits >> 64) as i64);
                    let slot = data.cast::<ffi::duckdb_hugeint>().add(row);
                    slot.write(ffi::duckdb_hugeint { lower, upper });
                }
                _ => unreachable!("a source gives values of its columns' types"),
            }
        }
    }
}
