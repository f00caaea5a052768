//! An answer's flat table as a record batch.

use std::sync::Arc;

use arrow_array::{
    ArrayRef, BooleanArray, Decimal128Array, Float64Array, Int64Array, LargeStringArray,
    RecordBatch, TimestampNanosecondArray,
};
use arrow_schema::DECIMAL128_MAX_PRECISION;
use stepdex::{Cell, CellKind, Table};

pub fn record_batch(table: &Table) -> RecordBatch {
    let columns = table.columns.iter().enumerate().map(|(at, heading)| {
        (&heading.name, array(heading.kind, table.rows.iter().map(|row| &row[at])), true)
    });
    RecordBatch::try_from_iter_with_nullable(columns).expect("a table has columns of one length")
}

fn array<'a>(kind: CellKind, cells: impl Iterator<Item = &'a Cell>) -> ArrayRef {
    macro_rules! collect {
        ($array:ty, $cell:pat => $value:expr) => {
            cells.map(|cell| if let $cell = cell { Some($value) } else { None }).collect::<$array>()
        };
    }
    match kind {
        // Signed, since Spark has no other kind, and differences of counts should not wrap.
        CellKind::Count => Arc::new(collect!(Int64Array, Cell::Count(it) => it.cast_signed())),
        CellKind::Float => Arc::new(collect!(Float64Array, Cell::Float(it) => *it)),
        CellKind::Flag => Arc::new(collect!(BooleanArray, Cell::Flag(it) => *it)),
        CellKind::Time => Arc::new(
            collect!(TimestampNanosecondArray, Cell::Time(it) => it.as_nanos())
                .with_timezone("UTC"),
        ),
        CellKind::Decimal => {
            let texts = collect!(LargeStringArray, Cell::Decimal(it) => it.as_str());
            decimals(&texts).map_or_else(|| Arc::new(texts) as ArrayRef, |it| Arc::new(it))
        }
        _ => Arc::new(collect!(LargeStringArray, Cell::Text(it) => it)),
    }
}

/// `None` if 38 digits cannot hold them all exactly.
fn decimals(texts: &LargeStringArray) -> Option<Decimal128Array> {
    fn parts(text: &str) -> (&str, &str) {
        text.split_once('.').unwrap_or((text, ""))
    }
    let scale = texts.iter().flatten().map(|text| parts(text).1.len()).max().unwrap_or(0);
    let declared_scale = i8::try_from(scale).ok()?;
    let scaled = |(whole, fraction)| format!("{whole}{fraction:0<scale$}").parse::<i128>();
    let values = texts.iter().map(|text| text.map(parts).map(scaled).transpose());
    let array = values.collect::<Result<Decimal128Array, _>>().ok()?;
    array.validate_decimal_precision(DECIMAL128_MAX_PRECISION).ok()?;
    array.with_precision_and_scale(DECIMAL128_MAX_PRECISION, declared_scale).ok()
}
