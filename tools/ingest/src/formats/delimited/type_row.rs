//! The row of types that ClickHouse's `CSVWithNamesAndTypes` and its relatives have under the header.

use super::fields::Fields;

/// The types that an id may have. A name that ends in `(` has arguments.
const OF_IDS: &str = "String FixedString( UUID IPv4 IPv6 LowCardinality( Nullable( Decimal( Float64 \
    Int8 Int16 Int32 Int64 Int128 Int256 UInt8 UInt16 UInt32 UInt64 UInt128 UInt256 Enum8( Enum16(";

const OTHERS: &str = "AggregateFunction( Array( BFloat16 Bool Date Date32 DateTime DateTime( \
    DateTime64( Dynamic Dynamic( Float32 JSON JSON( LineString Map( MultiLineString MultiPolygon \
    Nested( Nothing Object( Point Polygon Ring SimpleAggregateFunction( Time Time64( Tuple( Variant(";

/// Whether the row just under a header of some `width` is one. Every table has an id, so words such as
/// `Point` and `Dynamic` are not enough.
#[cold]
pub(super) fn is_type_row(fields: &Fields<'_>, width: usize) -> bool {
    // A lone value may well be such a word.
    width > 1
        && fields.len() == width
        && fields.iter().any(|field| is_among(field, OF_IDS))
        && fields.iter().all(|field| is_among(field, OF_IDS) || is_among(field, OTHERS))
}

fn is_among(field: &str, types: &str) -> bool {
    let bracket = field.find('(').filter(|_| field.ends_with(')'));
    let name = bracket.map_or(field, |at| &field[..=at]);
    types.split(' ').any(|known| known == name && known.ends_with('(') == bracket.is_some())
}
