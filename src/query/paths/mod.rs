//! Paths from a start, to an end or between the two, and transitions.

mod list;
mod prefixes;
mod transitions;
mod walk;

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;
use list::PathList;
use prefixes::{Reported, WholePaths};
pub(super) use transitions::TransitionsEvaluator;
use walk::Walk;

use super::aggregate::Merge;
use super::evaluator::{Context, Evaluator};
use super::executor::{Executor, HeapSize, Workers};
use super::list::Emit;
use super::scan::{Batch, Chunk, Plan, Selection};
use crate::kernels::{Bits, Direction, Stretches};
use crate::{Answer, Control, Figures, Paths, Result};

/// For a query with `start` or `end`.
pub(super) struct PathsEvaluator<'a> {
    context: Context<'a>,
    query: &'a Paths,
    plan: Plan,
    walk: Walk,
    anchors: Selection,
    /// With both `start` and `end`, the rows at which a path stops. Only those that do count.
    goals: Option<Selection>,
    direction: Direction,
    /// The most nodes in a path, its anchor included.
    longest: usize,
}

/// The paths from some anchors.
struct Followed {
    /// Each path has room for one more than the longest.
    nodes: Vec<u32>,
    /// 0 for a path that reaches its goal too late to count.
    lengths: Vec<usize>,
    /// The positions of those that have no event beyond them.
    ended: Bits,
}

/// The whole paths so far, each the ordinals of its nodes from its anchor on.
#[derive(Default)]
struct Worker {
    paths: PathList,
    /// The hash and position of each path that this thread has met. With the hashes at hand, the
    /// table grows without reading the paths again.
    positions: HashTable<(u64, usize)>,
    hasher: RandomState,
    beyond_depth: u64,
}

impl Worker {
    fn add_user(&mut self, path: &[u32], has_ended: bool) {
        let Worker { paths, positions, hasher, .. } = self;
        let hash = hasher.hash_one(path);
        let is_it = |it: &(u64, usize)| it.0 == hash && paths.nodes_of(it.1).iter().eq(path);
        let entry = positions.entry(hash, is_it, |it| it.0);
        let (_, position) = *entry.or_insert_with(|| (hash, paths.push(path))).get();
        paths.add_user(position, has_ended);
    }
}

impl HeapSize for Worker {
    fn heap_bytes(&self) -> usize {
        self.paths.heap_bytes() + self.positions.allocation_size()
    }
}

impl Merge for Worker {
    fn merge(&mut self, other: Worker) {
        self.paths.append(other.paths);
        self.beyond_depth += other.beyond_depth;
    }
}

impl<'a> PathsEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Paths) -> Result<PathsEvaluator<'a>> {
        let mut plan = context.plan();
        let walk = Walk::new(&mut plan, query)?;
        let anchors = plan.select(walk.visible, query.start.as_ref().or(query.end.as_ref()))?;
        plan.anchor = Some(anchors);
        let end = query.end.as_ref().filter(|_| query.start.is_some());
        let goals = end.map(|end| plan.select(walk.visible, Some(end))).transpose()?;
        let direction =
            if query.start.is_some() { Direction::Forward } else { Direction::Backward };
        let longest = query.depth.unwrap_or(Paths::DEFAULT_DEPTH) + 1;
        Ok(PathsEvaluator { context, query, plan, walk, anchors, goals, direction, longest })
    }

    fn visit(&self, worker: &mut Worker, chunk: &Chunk<'_>) -> Result<()> {
        let mut done = chunk.nobody();
        for batch in self.walk.batches(chunk, self.anchors)? {
            let mut anchors = batch.each_user().firsts(batch.selection(self.anchors)?);
            if !done.is_empty() {
                anchors -= &batch.rows_of(&done);
            }
            if anchors.is_empty() {
                continue;
            }
            done |= &batch.users_with(&anchors);
            let Followed { nodes, lengths, ended } = self.follow(&batch, anchors)?;
            for (at, (path, length)) in nodes.chunks(self.longest + 1).zip(lengths).enumerate() {
                match length {
                    0 => worker.beyond_depth += 1,
                    _ => worker.add_user(&path[..length.min(self.longest)], ended.contains(at)),
                }
            }
        }
        Ok(())
    }

    /// All the paths take a step together.
    fn follow(&self, batch: &Batch<'_>, mut anchors: Bits) -> Result<Followed> {
        let stretches = Stretches { joined: &self.walk.joined(batch)? };
        let goals = self.goals.map(|goals| batch.selection(goals)).transpose()?;
        if let Some(goals) = goals {
            anchors &= &stretches.before(goals);
        }
        let (mut rows, room) = (anchors.to_vec(), self.longest + 1);
        let (mut nodes, mut lengths) = (vec![0; rows.len() * room], vec![0; rows.len()]);
        let mut paths = Vec::from_iter(0..rows.len() as u32);
        let (mut ended, mut arrived) = (Bits::none(rows.len()), Bits::none(rows.len()));
        let mut visible = batch.selection(self.walk.visible)?.clone();
        let mut going_on = stretches.beyond(self.direction.reversed(), &visible);
        // Only the next node shows whether the last one's repeats end the path.
        let too_long = if self.walk.collapse { room } else { self.longest };
        for round in 0.. {
            for (&path, node) in paths.iter().zip(batch.ordinals(self.walk.node, &rows)?) {
                let length = &mut lengths[path as usize];
                let own = &mut nodes[path as usize * room..];
                own[*length] = node;
                *length +=
                    usize::from(!(self.walk.collapse && round > 0 && own[*length - 1] == node));
            }
            if round == 2 * room {
                // Those left are in long runs of one node, for each of which one row can stand.
                visible =
                    batch.differing(self.walk.node, &visible)?.union(&stretches.firsts(&visible));
                match goals {
                    Some(goals) => visible |= goals,
                    None => going_on = stretches.beyond(self.direction.reversed(), &visible),
                }
            }
            let mut kept = going_on.at(&rows);
            ended.insert_all(&Bits::filled(0..rows.len()).difference(&kept).select(&paths));
            if let Some(there) = goals.filter(|_| round > 0).map(|goals| goals.at(&rows)) {
                arrived.insert_all(&there.select(&paths));
                kept -= &there;
            }
            kept &= &Bits::of(&paths, |path| lengths[path as usize] < too_long);
            if kept.is_empty() {
                break;
            }
            (paths, rows) = (kept.select(&paths), kept.select(&rows));
            visible.move_to_nearest(self.direction, &mut rows);
        }
        let fitting = Bits::of(&lengths, |length| length <= self.longest);
        if goals.is_some() {
            let failed = Bits::filled(0..lengths.len()).difference(&arrived.intersection(&fitting));
            failed.iter().for_each(|path| lengths[path] = 0);
        }
        Ok(Followed { nodes, lengths, ended: ended.intersection(&fitting) })
    }
}

impl Evaluator for PathsEvaluator<'_> {
    type Tally = WholePaths;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(&self, executor: &Executor<'_>, _: Emit<'_>) -> Result<WholePaths> {
        let (keys, mut workers) = (executor.keys(&self.plan), Workers::new(Worker::default));
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk);
        executor.scan((&self.plan, &keys), &mut workers, visit, |_, ()| Ok(()))?;
        let Worker { paths, beyond_depth, .. } = workers.merged();
        WholePaths::new(paths, beyond_depth, |ordinals| keys.values(self.walk.node, ordinals))
    }

    fn answer(&self, paths: WholePaths, control: &Control) -> Result<Answer> {
        let label = |node: &_| self.walk.label(&self.plan, node);
        let reported = if self.goals.is_some() { Reported::Whole } else { Reported::Prefixes };
        let users_beyond_depth = self.goals.map(|_| paths.beyond_depth);
        let (kept, left_off) =
            paths.most_used((self.direction, reported), self.query.top, label, control)?;
        let (range, figures) = (self.context.range.clone(), Figures::Paths { paths: kept });
        Ok(Answer {
            left_off,
            users_beyond_depth,
            ..Answer::new(self.context.query, range, figures)
        })
    }
}
