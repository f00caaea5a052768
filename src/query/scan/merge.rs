//! Puts a user's rows in logged order when their segments overlap in time.

use super::part::TIE_BREAKERS;
use super::{Piece, Selection, Slab};
use crate::Timestamp;
use crate::value::Number;

/// Recuts `pieces` so that their live rows come in logged order. The slabs' tie-breaking columns
/// start at source `tie_breakers`.
pub(super) fn into_logged_order(pieces: &mut Vec<Piece<'_>>, tie_breakers: usize) {
    pieces.sort_by_key(|piece| piece.slab.part.age);
    let mut rows: Vec<(Timestamp, &Slab<'_>, usize)> = Vec::new();
    for Piece { slab, rows: range } in pieces.drain(..) {
        let live = slab.selection(Selection::ALL).iter_in(range);
        rows.extend(live.map(|row| (slab.times.time(row), slab, row)));
    }
    rows.sort_by_key(|&(time, ..)| time);

    for instant in rows.chunk_by_mut(|a, b| a.0 == b.0) {
        if std::ptr::eq(instant[0].1, instant[instant.len() - 1].1) {
            continue;
        }
        let texts: Vec<[Option<String>; TIE_BREAKERS.len()]> = instant
            .iter()
            .map(|&(_, slab, row)| std::array::from_fn(|n| slab.text(tie_breakers + n, row)))
            .collect();
        let mut ranked: Vec<_> = texts.iter().map(rank).zip(instant.iter().copied()).collect();
        ranked.sort_by(|a, b| a.0.cmp(&b.0));
        instant.iter_mut().zip(ranked).for_each(|(place, (_, row))| *place = row);
    }

    for (_, slab, row) in rows {
        match pieces.last_mut() {
            Some(last) if std::ptr::eq(last.slab, slab) && last.rows.end == row => {
                last.rows.end += 1
            }
            _ => pieces.push(Piece { slab, rows: row..row + 1 }),
        }
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'t> {
    Number(Number<'t>),
    Text(&'t str),
    Missing,
}

fn rank([sequence, device, batch, position]: &[Option<String>; 4]) -> [Rank<'_>; 4] {
    fn as_text(text: &Option<String>) -> Rank<'_> {
        text.as_deref().map_or(Rank::Missing, Rank::Text)
    }
    fn as_value(text: &Option<String>) -> Rank<'_> {
        let number = text.as_ref().and_then(|text| Number::parse(text.as_bytes()));
        number.map_or(as_text(text), Rank::Number)
    }
    [as_value(sequence), as_text(device), as_value(batch), as_value(position)]
}
