//! Measures of each user's own events: the terms and keys of audiences, and derived tags.

use super::accumulate::Accumulator;
use super::histogram::Naming;
use super::{Formula, Layout, MANY_VALUES, Over, Program, Sheet, Window};
use crate::expr::Operand;
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::scan::{Chunk, Plan, Selection};
use crate::{Cell, CellKind, Control, Result};

pub(crate) struct UserMeasures {
    pub plan: Plan,
    /// The events in the plan's span.
    pub visible: Selection,
    pub formulas: Vec<Formula>,
    program: Program,
}

/// What a scan found in one chunk. Its cells are the users who have a visible event.
pub(crate) struct UserSheet<'a> {
    pub users: Vec<u32>,
    pub sheet: Sheet,
    program: &'a Program,
    naming: Naming<'a>,
}

impl UserSheet<'_> {
    /// Shows `read` the users and an empty window.
    pub fn read<T>(mut self, read: impl FnOnce(&[u32], &mut Window<'_>) -> Result<T>) -> Result<T> {
        self.sheet.name_values(self.program, self.naming)?;
        read(&self.users, &mut Window::new(self.program, &self.sheet, self.naming.keys.control)?)
    }
}

impl UserMeasures {
    /// For the events in the span of `plan`.
    pub fn new<'o>(
        mut plan: Plan,
        trees: impl IntoIterator<Item = &'o Operand>,
    ) -> Result<UserMeasures> {
        let visible = plan.select_span(Selection::ALL, plan.span);
        let mut program = Program::new(Layout::Users);
        let add = |tree| program.formula(&mut plan, tree, |_| (visible, Over::Group));
        let formulas = trees.into_iter().map(add).collect::<Result<_>>()?;
        Ok(UserMeasures { plan, visible, formulas, program })
    }

    /// For one measure, which passes over the users who have no event that it reads.
    pub fn sparse(plan: Plan, tree: &Operand) -> Result<UserMeasures> {
        let mut measures = UserMeasures::new(plan, [tree])?;
        measures.visible = measures.program.common_rows().unwrap_or(measures.visible);
        measures.plan.anchor = Some(measures.visible);
        Ok(measures)
    }

    /// The first measure's value for a user with no events.
    pub fn of_nobody(&self, kind: CellKind, control: &Control) -> Result<Cell> {
        let sheet = self.program.or_blank(Sheet::default());
        self.formulas[0].figure(&Window::new(&self.program, &sheet, control)?, kind)
    }

    /// Shows `visit` each chunk. What it returns goes to `emit`, in order of shard and user.
    pub fn scan<T: HeapSize + Default + Send>(
        &self,
        executor: &Executor<'_>,
        visit: impl Fn(&Chunk<'_>, UserSheet<'_>) -> Result<T> + Sync,
        mut emit: impl FnMut(T) -> Result<()>,
    ) -> Result<()> {
        let (plan, keys, control) = (&self.plan, &executor.keys(&self.plan), executor.control);
        let visit = |(): &mut (), chunk: &Chunk<'_>| {
            let users = chunk.users_with(self.visible)?;
            let (listed, memory) = (users.to_vec(), &control.reservation());
            let mut accumulator = Accumulator::of_users(&self.program, users);
            accumulator.add(chunk)?;
            memory.grow(accumulator.heap_bytes() as u64, MANY_VALUES)?;
            let (sheet, program) = (accumulator.finish().1, &self.program);
            let naming = Naming { plan, keys, memory, will_merge: false };
            visit(chunk, UserSheet { users: listed, sheet, program, naming })
        };
        executor.scan((plan, keys), &mut Workers::new(|| ()), visit, |_, found| emit(found))
    }
}
