//! The variant type of Parquet and Spark: JSON-like values in a binary form.

use arrow_array::cast::AsArray;
use arrow_array::{Array, StringArray, StructArray};
use arrow_schema::{ArrowError, DataType};
use parquet_variant_compute::{VariantArray, unshred_variant};
use parquet_variant_json::VariantToJson;

/// In the low bits of the first byte of every value's metadata.
const VERSION: u8 = 1;

/// Goes by the shape, since not every writer marks the type.
pub(crate) fn is_variant(array: &StructArray) -> bool {
    let names = array.column_names();
    let is_part = |name: &&str| ["metadata", "value", "typed_value"].contains(name);
    let Some(metadata) = array.column_by_name("metadata") else { return false };
    let is_binary = matches!(
        metadata.data_type(),
        DataType::Binary | DataType::LargeBinary | DataType::BinaryView
    );
    let has_version = |row| {
        let first = arrow_cast::cast(&metadata.slice(row, 1), &DataType::Binary).ok()?;
        Some(first.as_binary::<i32>().value(0).first()? & 0xf == VERSION)
    };
    let first_row = || (0..array.len()).find(|&row| array.is_valid(row));
    is_binary
        && names.len() > 1
        && names.iter().all(is_part)
        && first_row().is_none_or(|row| has_version(row) == Some(true))
}

/// Each value as JSON text.
pub(super) fn to_json(array: &StructArray) -> Result<StringArray, ArrowError> {
    let convert = || {
        let values = unshred_variant(&VariantArray::try_new(array)?)?;
        // Validation also bounds the depth of the recursion that follows.
        let json = |row| values.try_value(row)?.with_full_validation()?.to_json_string();
        (0..values.len()).map(|row| values.is_valid(row).then(|| json(row)).transpose()).collect()
    };
    crate::panics::caught(convert)
        .unwrap_or_else(|_| Err(ArrowError::ParseError("a variant value is damaged".into())))
}
