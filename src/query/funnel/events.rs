//! Reads from a timeline what the general matcher needs to know.

use super::general::{Event, steps_below};
use super::ledger::Ledger;
use super::pattern::Pattern;
use crate::query::scan::{Plan, Row, Selection, Timeline, Tuples};
use crate::query::sessions::Cutter;

pub(super) struct Reader {
    sessions: Sessions,
    held: Tuples,
}

struct Sessions {
    /// `None` if sessions do not matter.
    cutter: Option<Cutter>,
    /// The place of each one's last row.
    ends: Vec<(usize, usize)>,
}

impl Reader {
    pub fn new(plan: &Plan, pattern: &Pattern) -> Reader {
        let sessions = Sessions { cutter: pattern.gap.map(Cutter::at_gap), ends: Vec::new() };
        Reader { sessions, held: Tuples::new(plan, &pattern.hold) }
    }

    /// Held values are compared only within a user, so their numbers need not pile up.
    pub fn forget_values(&mut self, plan: &Plan, pattern: &Pattern) {
        self.held = Tuples::new(plan, &pattern.hold);
    }

    /// Visits the rows of a selection, each with the number of its session.
    pub fn rows(&mut self, timeline: &Timeline<'_>, rows: Selection, visit: impl FnMut(Row, u32)) {
        self.sessions.rows(timeline, rows, visit);
    }

    /// Replaces `events` with those that could affect the result of a user who is known to reach
    /// `known_depth`, and may get further.
    #[inline(always)]
    pub fn read(
        &mut self,
        pattern: &Pattern,
        timeline: &Timeline<'_>,
        known_depth: usize,
        ledger: &mut Ledger,
        events: &mut Vec<Event>,
    ) {
        let Reader { sessions, held } = self;
        events.clear();
        // Times are the dearest thing to read, and a value that some step never has stops there.
        // One start may still be needed, to show that the user entered.
        let is_sifted = pattern.steps.len() > 1
            && pattern.rules.held_steps == steps_below(pattern.steps.len())
            && !pattern.tells_starts_apart();
        let mut has_entered = known_depth > 0;
        let mut continued = Sieve::ALL;
        if is_sifted {
            for &step in pattern.steps[1..=known_depth.max(1)].iter().rev() {
                let later = std::mem::take(&mut continued);
                let values = timeline.rows(step).map(|row| held_value(pattern, held, row));
                values.filter(|&it| later.may_contain(it)).for_each(|it| continued.insert(it));
                if has_entered && continued.is_empty() {
                    return;
                }
            }
        }

        // Where only order matters, places will do for times, unless a patch may tie with a base.
        let needs_times =
            pattern.needs_times || timeline.pieces.iter().any(|it| it.slab.is_patch());

        sessions.rows(
            timeline,
            pattern.relevant,
            #[inline(always)]
            |row, session| {
                let held = held_value(pattern, held, row);
                let (mut steps, mut blocks) = (0, 0);
                if !has_entered || continued.may_contain(held) {
                    for &step in pattern.steps.iter().rev() {
                        steps = steps << 1 | u64::from(row.is_in(step));
                    }
                }
                for &(rows, links) in &pattern.blockers {
                    blocks |= if row.is_in(rows) { links } else { 0 };
                }
                if steps | blocks != 0 {
                    let is_start = steps & 1 == 1;
                    has_entered |= is_start && held != Event::NO_VALUE;
                    let is_grouped = !pattern.by.is_empty() && is_start;
                    let group = if is_grouped { ledger.group_of(row) } else { 0 };
                    let time = if needs_times { row.time() } else { row.instant() };
                    events.push(Event { time, steps, blocks, session, held, group });
                }
            },
        );
    }
}

#[inline(always)]
fn held_value(pattern: &Pattern, tuples: &mut Tuples, row: Row<'_>) -> u32 {
    let value = match pattern.lone_hold {
        Some(key) => row.value(key).map(|value| value.0),
        None if pattern.hold.is_empty() => None,
        None => Some(tuples.number(row)).filter(|&number| tuples.is_complete(number)),
    };
    value.unwrap_or(Event::NO_VALUE)
}

impl Sessions {
    #[inline(always)]
    fn rows(&mut self, timeline: &Timeline<'_>, rows: Selection, mut visit: impl FnMut(Row, u32)) {
        let ends = &mut self.ends;
        ends.clear();
        if let Some(cutter) = &mut self.cutter {
            cutter.sessions(timeline, |session| ends.push(session.last.place()));
        }
        let mut session = 0;
        for (piece, part) in timeline.pieces.iter().enumerate() {
            for row in part.slab.selection(rows).iter_in(part.rows.clone()) {
                while ends.get(session).is_some_and(|&end| end < (piece, row)) {
                    session += 1;
                }
                visit(Row { slab: part.slab, piece, row }, session as u32);
            }
        }
    }
}

/// A set of values that may claim a few too many.
#[derive(Default)]
struct Sieve([u64; 16]);

impl Sieve {
    const ALL: Sieve = Sieve([u64::MAX; 16]);

    #[inline(always)]
    fn is_empty(&self) -> bool {
        self.0 == [0; 16]
    }

    #[inline(always)]
    fn place(value: u32) -> (usize, u64) {
        let hash = value.wrapping_mul(0x9E37_79B9) >> 22;
        (hash as usize / 64, 1 << (hash % 64))
    }

    #[inline(always)]
    fn insert(&mut self, value: u32) {
        let (word, bit) = Sieve::place(value);
        self.0[word] |= bit;
    }

    #[inline(always)]
    fn may_contain(&self, value: u32) -> bool {
        let (word, bit) = Sieve::place(value);
        self.0[word] & bit != 0
    }
}
