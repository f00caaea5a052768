//! The row of types that ClickHouse's `CSVWithNamesAndTypes` and its relatives have under the header.

use super::fields::Fields;

/// These may end with their bits, as `UInt64` does, and then have arguments in brackets.
const TYPES: &str = "AggregateFunction Array BFloat Bool Date DateTime Decimal Dynamic Enum \
    FixedString Float Int IPv JSON LineString LowCardinality Map MultiLineString MultiPolygon Nested \
    Nothing Nullable Object Point Polygon Ring SimpleAggregateFunction String Time Tuple UInt UUID \
    Variant";

/// It is looked for in every row, since files that were joined have one each.
#[inline]
pub(super) fn is_type_row(fields: &Fields<'_>) -> bool {
    let is_capital = |field: &str| field.starts_with(|c: char| c.is_ascii_uppercase());
    // A lone value may well be such a word.
    fields.len() > 1 && fields.iter().all(is_capital) && fields.iter().all(is_type)
}

#[cold]
fn is_type(field: &str) -> bool {
    let call = field.strip_suffix(')').and_then(|it| it.split_once('('));
    let name = call.map_or(field, |(name, _)| name).trim_end_matches(|c: char| c.is_ascii_digit());
    TYPES.split(' ').any(|known| known == name)
}
