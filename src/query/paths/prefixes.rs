//! From users' whole paths to the figures of every prefix.
//!
//! Once the paths are sorted, those that share a prefix lie together. So prefixes are counted and
//! ranked without a tree of them, and only those that are reported take any room.

use std::cell::OnceCell;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::list::PathList;
use crate::kernels::Direction;
use crate::query::aggregate::{Merge, Pairs, first};
use crate::query::scan::GroupValue;
use crate::{Control, PathCount, Result, sort};

const MANY_PATHS: &str = "it has too many paths; set `top`, or lower `depth`";

const PATHS_PER_CHECK: usize = 1 << 12;

/// A node is a position in `names`. Paths and names may both repeat.
#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct WholePaths {
    paths: PathList,
    names: Vec<GroupValue>,
    /// The users whose way to the end is too long to be among them.
    #[serde(default)]
    pub(super) beyond_depth: u64,
}

/// Which paths have figures.
#[derive(Clone, Copy)]
pub(super) enum Reported {
    Prefixes,
    /// Only those that some user took from end to end.
    Whole,
}

/// The users of a prefix, and the first path that has it.
type Prefix = (u64, usize);

impl WholePaths {
    /// The nodes of `paths` are ordinals, which `name` turns into values.
    pub(super) fn new(
        mut paths: PathList,
        beyond_depth: u64,
        name: impl FnOnce(&[u32]) -> Result<Vec<GroupValue>>,
    ) -> Result<WholePaths> {
        let mut used = Pairs::default();
        for nodes in paths.nodes.chunks_mut(PATHS_PER_CHECK) {
            let numbers = used.number(&vec![0; nodes.len()], nodes);
            nodes.copy_from_slice(&numbers);
        }
        Ok(WholePaths { paths, names: name(&used.seconds)?, beyond_depth })
    }

    /// The `top` paths of each length, most used first and then by name, and how many are left off.
    pub(super) fn most_used(
        mut self,
        (direction, reported): (Direction, Reported),
        top: usize,
        label: impl Fn(&GroupValue) -> Option<String>,
        control: &Control,
    ) -> Result<(Vec<PathCount>, u64)> {
        self.sort();
        let paths = &self.paths;
        let order = |length: usize| {
            move |a: &Prefix, b: &Prefix| {
                let back = |prefix: &Prefix| paths.nodes_of(prefix.1)[..length].iter().rev();
                b.0.cmp(&a.0).then_with(|| match direction {
                    Direction::Forward => a.1.cmp(&b.1),
                    Direction::Backward => back(a).cmp(back(b)),
                })
            }
        };

        let (mut counts, held) = (Vec::<usize>::new(), control.reservation());
        self.each(reported, control, |length, _| first(&mut counts, length)[length - 1] += 1)?;
        let most = if top == 0 { usize::MAX } else { top };
        let bytes = |(count, length): (&usize, usize)| {
            most.min(*count) * (2 * size_of::<PathCount>() + length * size_of::<Option<Arc<str>>>())
        };
        held.grow(counts.iter().zip(1..).map(bytes).sum::<usize>() as u64, MANY_PATHS)?;

        // For each length: some prefixes, and the last of the best so far, which others must beat.
        let mut levels: Vec<(Vec<Prefix>, Option<Prefix>)> = vec![Default::default(); counts.len()];
        self.each(reported, control, |length, prefix| {
            let (kept, bar) = &mut levels[length - 1];
            if bar.is_none_or(|bar| order(length)(&prefix, &bar).is_lt()) {
                kept.push(prefix);
            }
            if kept.len() / 2 > most {
                *bar = Some(*kept.select_nth_unstable_by(most - 1, order(length)).1);
                kept.truncate(most);
            }
        })?;

        let labels = vec![OnceCell::new(); self.names.len()];
        let label = |&node: &u32| {
            let find = || label(&self.names[node as usize]).map(Arc::<str>::from);
            labels[node as usize].get_or_init(find).clone()
        };
        let mut all = Vec::new();
        for ((mut kept, _), length) in levels.into_iter().zip(1..) {
            control.check()?;
            sort::by(&mut kept, order(length));
            all.extend(kept.into_iter().take(most).map(|(users, path)| {
                let ended = paths.ended(path, length);
                let mut path = Vec::from_iter(paths.nodes_of(path)[..length].iter().map(label));
                if direction == Direction::Backward {
                    path.reverse();
                }
                PathCount { path, users, ended }
            }));
        }
        let left_off = counts.iter().sum::<usize>() - all.len();
        Ok((all, left_off as u64))
    }

    /// Puts the names in order with no repeats, and then the paths in order.
    fn sort(&mut self) {
        let mut named = Vec::from_iter(self.names.drain(..).zip(0..));
        sort::keep_least(&mut named, 0, |it| it.0.prefix().into(), Ord::cmp);
        let mut ranks = vec![0; named.len()];
        for (name, node) in named {
            if self.names.last() != Some(&name) {
                self.names.push(name);
            }
            ranks[node] = self.names.len() as u32 - 1;
        }
        self.paths.nodes.iter_mut().for_each(|node| *node = ranks[*node as usize]);
        self.paths.sort(self.names.len());
    }

    fn each(
        &self,
        reported: Reported,
        control: &Control,
        visit: impl FnMut(usize, Prefix),
    ) -> Result<()> {
        match reported {
            Reported::Prefixes => self.each_prefix(control, visit),
            Reported::Whole => self.each_whole(control, visit),
        }
    }

    /// Visits each distinct one of the sorted paths, with its length.
    fn each_whole(&self, control: &Control, mut visit: impl FnMut(usize, Prefix)) -> Result<()> {
        let mut paths = self.paths.iter().enumerate().peekable();
        while let Some((first, (nodes, mut users))) = paths.next() {
            if first % PATHS_PER_CHECK == 0 {
                control.check()?;
            }
            while let Some((_, (_, more))) = paths.next_if(|(_, (next, _))| *next == nodes) {
                users += more;
            }
            visit(nodes.len(), (users, first));
        }
        Ok(())
    }

    /// Visits each distinct prefix of the sorted paths, with its length.
    fn each_prefix(&self, control: &Control, mut visit: impl FnMut(usize, Prefix)) -> Result<()> {
        // For each length: the first path with the open prefix, and the users before that path.
        let (mut open, mut users) = (Vec::<(usize, u64)>::new(), 0);
        let mut previous: &[u32] = &[];
        for (position, (nodes, own)) in self.paths.iter().chain([(previous, 0)]).enumerate() {
            if position % PATHS_PER_CHECK == 0 {
                control.check()?;
            }
            let shared = previous.iter().zip(nodes).take_while(|(a, b)| a == b).count();
            for (length, (path, before)) in (shared + 1..).zip(open.drain(shared..)) {
                visit(length, (users - before, path));
            }
            open.resize(nodes.len(), (position, users));
            (previous, users) = (nodes, users + own);
        }
        Ok(())
    }
}

impl Merge for WholePaths {
    fn merge(&mut self, mut other: WholePaths) {
        other.paths.nodes.iter_mut().for_each(|node| *node += self.names.len() as u32);
        self.names.append(&mut other.names);
        self.paths.append(other.paths);
        self.beyond_depth += other.beyond_depth;
    }
}
