//! Puts a user's rows in logged order when their segments overlap in time.

use super::gather::RowRange;
use crate::query::scan::key_column::texts;
use crate::query::scan::part::TIE_BREAKERS;
use crate::query::scan::slab::Slab;
use crate::value::Number;
use crate::{Result, Timestamp, sort};

type TieBreakers = [Option<String>; TIE_BREAKERS.len()];

/// Cuts one user's `ranges` again, so that their rows come in logged order.
pub(super) fn recut(slabs: &[Slab<'_>], mut ranges: Vec<RowRange>) -> Result<Vec<RowRange>> {
    sort::by_key(&mut ranges, |range| slabs[range.slab as usize].part.age);
    let mut events: Vec<(Timestamp, u32, u32)> = Vec::new();
    for RowRange { slab, rows } in ranges.drain(..) {
        let times = slabs[slab as usize].times()?.times(&Vec::from_iter(rows.clone()))?;
        events.extend(times.into_iter().zip(rows).map(|(time, row)| (time, slab, row)));
    }
    events.sort_by_key(|&(time, ..)| time);

    for instant in events.chunk_by_mut(|a, b| a.0 == b.0) {
        if instant[0].1 == instant[instant.len() - 1].1 {
            continue;
        }
        let texts = instant.iter().map(|&(_, slab, row)| tie_breakers(&slabs[slab as usize], row));
        let texts = texts.collect::<Result<Vec<_>>>()?;
        let mut ranked: Vec<_> = texts.iter().map(rank).zip(instant.iter().copied()).collect();
        sort::by(&mut ranked, |a, b| a.0.cmp(&b.0));
        instant.iter_mut().zip(ranked).for_each(|(place, (_, event))| *place = event);
    }

    for (_, slab, row) in events {
        match ranges.last_mut() {
            Some(last) if last.slab == slab && last.rows.end == row => last.rows.end += 1,
            _ => ranges.push(RowRange { slab, rows: row..row + 1 }),
        }
    }
    Ok(ranges)
}

fn tie_breakers(slab: &Slab<'_>, row: u32) -> Result<TieBreakers> {
    slab.scan.control.check()?;
    let mut found = TieBreakers::default();
    for (source, text) in (slab.scan.plan.keys.len()..).zip(&mut found) {
        if let Some(column) = &slab.part.sources[source] {
            *text = texts(&column.stored, &slab.slots(source, &[row])?)?.remove(0);
        }
    }
    Ok(found)
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank<'t> {
    Number(Number<'t>),
    Text(&'t str),
    Missing,
}

fn rank([sequence, device, batch, position]: &TieBreakers) -> [Rank<'_>; 4] {
    fn as_text(text: &Option<String>) -> Rank<'_> {
        text.as_deref().map_or(Rank::Missing, Rank::Text)
    }
    fn as_value(text: &Option<String>) -> Rank<'_> {
        let number = text.as_ref().and_then(|text| Number::parse(text.as_bytes()));
        number.map_or(as_text(text), Rank::Number)
    }
    [as_value(sequence), as_text(device), as_value(batch), as_value(position)]
}
