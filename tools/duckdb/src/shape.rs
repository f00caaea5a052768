//! The types that the columns of an answer get.

use std::iter::zip;

use stepdex::{Cell, CellKind, Decimal, Heading, Table};

use crate::chunk::{Column, DECIMAL_DIGITS, Type};

/// The columns of a table, each with the most digits that its sums have had.
pub struct Shape(Vec<(Heading, Digits)>);

/// On each side of the point.
#[derive(Clone, Copy, Default)]
struct Digits {
    whole: usize,
    fraction: usize,
}

impl Shape {
    /// It has seen none of the rows yet.
    pub fn of(table: &Table) -> Shape {
        Shape(table.columns.iter().map(|heading| (heading.clone(), Digits::default())).collect())
    }

    /// Makes room for the rows of `part`.
    pub fn widen(&mut self, part: &Table) {
        for row in &part.rows {
            for ((_, digits), cell) in zip(&mut self.0, row) {
                let Cell::Decimal(sum) = cell else { continue };
                let (whole, fraction) = whole_and_fraction(sum);
                digits.whole = digits.whole.max(whole.trim_start_matches(['-', '0']).len());
                digits.fraction = digits.fraction.max(fraction.len());
            }
        }
    }

    pub fn has(&self, kind: CellKind) -> bool {
        self.0.iter().any(|(heading, _)| heading.kind == kind)
    }

    pub fn columns(self, time: Type) -> Vec<Column> {
        let column = |(Heading { name, kind, .. }, Digits { whole, fraction })| {
            let kind = match kind {
                CellKind::Count => Type::Bigint,
                CellKind::Float => Type::Double,
                CellKind::Flag => Type::Boolean,
                CellKind::Time => time,
                CellKind::Decimal if whole + fraction <= usize::from(DECIMAL_DIGITS) => {
                    Type::Decimal { scale: fraction as u8 }
                }
                _ => Type::Varchar,
            };
            Column { name, kind }
        };
        self.0.into_iter().map(column).collect()
    }
}

fn whole_and_fraction(sum: &Decimal) -> (&str, &str) {
    sum.as_str().split_once('.').unwrap_or((sum.as_str(), ""))
}

/// A sum in units of the last place of a [`Shape`] that has seen it.
pub fn scaled(sum: &Decimal, scale: u8) -> i128 {
    let ((whole, fraction), scale) = (whole_and_fraction(sum), usize::from(scale));
    let digits = format!("{whole}{fraction:0<scale$}").parse().ok();
    digits.filter(|_| fraction.len() <= scale).expect("the type was chosen to fit")
}
