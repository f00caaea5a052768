//! Arrow's values as text, JSON or integers, whichever format they were read from.

mod json;
mod text;
mod types;
mod variant;

use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use arrow_array::{ArrayRef, Int64Array};
use arrow_schema::{DataType, TimeUnit};

pub(crate) use json::{Object, row_as_json};
pub(crate) use text::{to_text, value_as_text};
pub(crate) use types::{children, map_children, map_schema};
pub(crate) use variant::is_variant;

pub(crate) fn as_integers(array: &ArrayRef) -> Option<Int64Array> {
    arrow_cast::cast(array, &DataType::Int64)
        .ok()
        .map(|array| array.as_primitive::<Int64Type>().clone())
}

/// The binary digits of a type of floats.
pub(crate) fn float_digits(data_type: &DataType) -> Option<u32> {
    match data_type {
        DataType::Float32 => Some(f32::MANTISSA_DIGITS),
        DataType::Float64 => Some(f64::MANTISSA_DIGITS),
        DataType::Dictionary(_, values) => float_digits(values),
        _ => None,
    }
}

pub(crate) fn unit_nanos(unit: TimeUnit) -> i64 {
    match unit {
        TimeUnit::Second => 1_000_000_000,
        TimeUnit::Millisecond => 1_000_000,
        TimeUnit::Microsecond => 1000,
        TimeUnit::Nanosecond => 1,
    }
}
