//! A measure of each user's own events, as an audience's term or key, or a column of a list.

use crate::expr::{Expr, Operand};
use crate::interner::Interner;
use crate::kernels::{Bits, map, pick};
use crate::query::aggregate::MANY_GROUPS;
use crate::query::executor::{Executor, HeapSize};
use crate::query::measure::{Classes, Formula, UserMeasures, UserSheet};
use crate::query::scan::{Chunk, Plan};
use crate::query::with::Coded;
use crate::{Cell, CellKind, Control, Index, Reservation, Result};

/// About what a distinct value takes, with its text.
const BYTES_PER_VALUE: usize = 64;

pub(in crate::query) struct UserMeasure {
    measures: UserMeasures,
    classes: Classes,
}

/// The values of a chunk's users who have an event that the measure reads.
#[derive(Default)]
struct Values {
    numbers: Vec<u32>,
    coded: Coded,
}

impl HeapSize for Values {
    fn heap_bytes(&self) -> usize {
        2 * self.numbers.heap_bytes() + self.coded.cells.len() * BYTES_PER_VALUE
    }
}

/// A key's ordinals in one shard. A text's ordinal is one more than its code, and 0 is for none.
pub(super) struct UserOrdinals {
    /// Rising user numbers, each with its ordinal.
    listed: Vec<(u32, u32)>,
    others: u32,
    memory: Reservation,
}

impl UserMeasure {
    /// Over the events in the plan's span.
    pub fn new(plan: Plan, tree: &Operand) -> Result<UserMeasure> {
        let measures = UserMeasures::sparse(plan, tree)?;
        Ok(UserMeasure { classes: measures.formulas[0].classes()?, measures })
    }

    /// Whether `condition`, which tests this measure alone, is `verdict` for a user with no events,
    /// and the users of a shard for whom that differs, rising.
    pub fn exceptions(
        &self,
        (index, shard, control): (&Index, usize, &Control),
        condition: &Expr,
        verdict: bool,
    ) -> Result<(bool, Vec<u32>)> {
        let judge = |cell: &Cell| condition.judge(Formula::text(cell).as_deref());
        let usually = judge(&self.measures.of_nobody(CellKind::Text, control)?) == Some(verdict);
        let differs = |found: Option<bool>| (found == Some(verdict)) != usually;
        let test = self.measures.formulas[0].cell_test(condition)?;
        let visit = |chunk: &Chunk<'_>, found: UserSheet<'_>| {
            // Nearly every user has a figure of their own, which need not be written out to be tested.
            if let Some(verdicts) = test.as_ref().and_then(|test| test.verdicts(&found.sheet)) {
                let users = Bits::of(&verdicts, differs).select(&found.users);
                return Ok(map(users, |user| chunk.number(user as usize).0));
            }
            let Values { numbers, coded } = self.values(chunk, found, CellKind::Text)?;
            let differs = map(&coded.cells, |cell| differs(judge(cell)));
            Ok(Bits::of(&coded.codes, |code| differs[code as usize]).select(&numbers))
        };
        let mut users = Vec::new();
        self.measures.scan(&Executor::new(index, shard..shard + 1, control), visit, |found| {
            users.extend(found);
            Ok(())
        })?;
        Ok((usually, users))
    }

    /// Numbers the values of a shard's users by their codes in `names`.
    pub(super) fn ordinals(
        &self,
        (index, shard, control): (&Index, usize, &Control),
        names: &mut Names<'_>,
    ) -> Result<UserOrdinals> {
        let others = ordinals_of(&[self.measures.of_nobody(CellKind::Text, control)?], names)?[0];
        let mut all = UserOrdinals::new(others, control);
        let visit =
            |chunk: &Chunk<'_>, found: UserSheet<'_>| self.values(chunk, found, CellKind::Text);
        self.measures.scan(&Executor::new(index, shard..shard + 1, control), visit, |values| {
            all.extend(&values.numbers, &values.coded, names)
        })?;
        Ok(all)
    }

    /// A cell of some `kind` for each of some `users`, who are all that the executor admits.
    pub fn cells(&self, executor: &Executor<'_>, users: &[u32], kind: CellKind) -> Result<Coded> {
        let visit = |chunk: &Chunk<'_>, found: UserSheet<'_>| self.values(chunk, found, kind);
        // Rising user numbers, each with a position in `all`.
        let (mut listed, mut all) =
            (Vec::new(), vec![self.measures.of_nobody(kind, executor.control)?]);
        self.measures.scan(
            executor,
            visit,
            |Values { numbers, coded: Coded { cells, codes } }| {
                listed.extend(numbers.into_iter().zip(map(codes, |it| all.len() as u32 + it)));
                all.extend(cells);
                Ok(())
            },
        )?;
        let position =
            |user| listed.binary_search_by_key(user, |it| it.0).map_or(0, |at| listed[at].1);
        Ok(Coded { codes: map(users, position), cells: all })
    }

    fn values(&self, chunk: &Chunk<'_>, found: UserSheet<'_>, kind: CellKind) -> Result<Values> {
        found.read(|users, window| {
            let numbers = map(users, |&user| chunk.number(user as usize).0);
            let (mut codes, mut cells) = (Vec::with_capacity(users.len()), Vec::new());
            for (cell, first) in (0..).zip(self.classes.firsts(window)?) {
                if first < cell {
                    codes.push(codes[first as usize]);
                    continue;
                }
                let formula = &self.measures.formulas[0];
                codes.push(cells.len() as u32);
                cells.push(window.over(&[cell], |window| formula.figure(window, kind))?);
            }
            Ok(Values { numbers, coded: Coded { cells, codes } })
        })
    }
}

/// The texts of a key, and the memory that pays for them.
pub(super) type Names<'a> = (&'a mut Interner, &'a Reservation);

/// The ordinal of each of some `cells`.
fn ordinals_of(cells: &[Cell], (names, held): &mut Names<'_>) -> Result<Vec<u32>> {
    let texts = Vec::from_iter(cells.iter().map(Formula::text));
    let present = Vec::from_iter(texts.iter().flatten().map(|text| &**text));
    let known = names.len();
    let mut codes = names.intern(present.into_iter()).into_iter();
    held.grow(((names.len() - known) * BYTES_PER_VALUE) as u64, MANY_GROUPS)?;
    let ordinal = |text: &Option<_>| Some(text.as_ref().and_then(|_| codes.next())? + 1);
    Ok(texts.iter().map(ordinal).map(Option::unwrap_or_default).collect())
}

impl UserOrdinals {
    /// `others` is the ordinal of every user who is not listed.
    pub fn new(others: u32, control: &Control) -> UserOrdinals {
        UserOrdinals { listed: Vec::new(), others, memory: control.reservation() }
    }

    /// Lists some `users`, who come after those so far, with their `values`.
    pub fn extend(&mut self, users: &[u32], values: &Coded, names: &mut Names<'_>) -> Result<()> {
        let ordinals = pick(&ordinals_of(&values.cells, names)?, &values.codes);
        self.memory.grow(2 * size_of_val(users) as u64, MANY_GROUPS)?;
        self.listed.extend(users.iter().copied().zip(ordinals));
        Ok(())
    }

    /// The ordinals of `users`, who are counted from `first` and rise.
    pub fn of(&self, first: usize, users: &[u32]) -> Vec<u32> {
        let mut rest = &self.listed[self.listed.partition_point(|it| (it.0 as usize) < first)..];
        map(users, |&user| {
            let number = first as u32 + user;
            while rest.first().is_some_and(|it| it.0 < number) {
                rest = &rest[1..];
            }
            rest.first().filter(|it| it.0 == number).map_or(self.others, |it| it.1)
        })
    }
}
