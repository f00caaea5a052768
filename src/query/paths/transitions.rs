//! Every pair of consecutive nodes.
//!
//! A column such as an item's id makes millions of pairs, whose counts no cache holds. Its transitions
//! are first partitioned by hash, and each partition is then counted by itself.

use serde::{Deserialize, Serialize};

use super::walk::Walk;
use crate::kernels::{Bits, Stretches, map, pick};
use crate::query::aggregate::{Distinct, Grouped, Merge, Pairs, Visits, merge_at};
use crate::query::evaluator::{Context, Evaluator};
use crate::query::executor::{Executor, HeapSize, Workers};
use crate::query::list::Emit;
use crate::query::scan::{Batch, Chunk, GroupValue, Keys, Plan};
use crate::{Answer, Control, Figures, Paths, Result, Transition, parallel};

/// Nodes with more values than this have their transitions partitioned.
const MANY_NODES: u32 = 1 << 11;

const PARTITIONS: usize = 64;

/// A thread counts its pending transitions once it has this many, or has seen this many users.
const MAX_PENDING: usize = 1 << 21;

/// Or sooner, so that the lists of all threads take at most about a tenth of the memory limit.
const LIMIT_PER_PENDING: u64 = 256;

/// For a query with neither `start` nor `end`.
pub(in crate::query) struct TransitionsEvaluator<'a> {
    context: Context<'a>,
    query: &'a Paths,
    plan: Plan,
    walk: Walk,
}

struct Worker {
    partitions: Vec<Partition>,
    /// Added to a chunk's users, so that those of pending transitions never fall.
    users_before: usize,
}

#[derive(Default)]
struct Partition {
    pairs: Pairs,
    events: Vec<u64>,
    users: Distinct,
    /// The two nodes and the user of each transition that is not counted yet.
    pending: Vec<[u32; 3]>,
}

impl Partition {
    /// Counts the transitions of some batches, whose users are in no other call.
    fn add(&mut self, batches: Vec<[Vec<u32>; 3]>, control: &Control) -> Result<()> {
        let mut visits = Vec::new();
        for [from, to, users] in batches {
            control.check()?;
            let groups = self.pairs.number_in_parts(from, &to, control)?;
            merge_at(&mut self.events, &groups, std::iter::repeat(1));
            visits.push(Visits { users, groups });
        }
        self.users.add(self.pairs.len(), &visits);
        Ok(())
    }

    fn take_pending(&mut self) -> Vec<[Vec<u32>; 3]> {
        let pending = std::mem::take(&mut self.pending);
        vec![[0, 1, 2].map(|field| map(&pending, move |it| it[field]))]
    }

    /// Takes in the same partition of another thread.
    fn absorb(&mut self, mut other: Partition, control: &Control) -> Result<()> {
        self.add(other.take_pending(), control)?;
        let numbers = self.pairs.number(&other.pairs.firsts, &other.pairs.seconds);
        merge_at(&mut self.events, &numbers, other.events);
        self.users.absorb(&numbers, other.users);
        Ok(())
    }
}

impl Worker {
    /// Puts each of a whole chunk's transitions in its partition.
    fn partition(&mut self, [from, to, users]: [Vec<u32>; 3], chunk: &Chunk<'_>) -> Result<()> {
        for ((from, to), user) in from.into_iter().zip(to).zip(users) {
            let hash = (from.rotate_left(16) ^ to).wrapping_mul(0x9e37_79b9);
            let partition = &mut self.partitions[(hash >> (32 - PARTITIONS.ilog2())) as usize];
            partition.pending.push([from, to, self.users_before as u32 + user]);
        }
        self.users_before += chunk.room();
        let pending: usize = self.partitions.iter().map(|it| it.pending.len()).sum();
        let limit = chunk.scan.control.memory_limit() / rayon::current_num_threads() as u64;
        if pending.max(self.users_before) >= MAX_PENDING
            || pending as u64 >= limit / LIMIT_PER_PENDING
        {
            for partition in &mut self.partitions {
                let pending = partition.take_pending();
                partition.add(pending, chunk.scan.control)?;
            }
            self.users_before = 0;
        }
        Ok(())
    }
}

impl HeapSize for Worker {
    fn heap_bytes(&self) -> usize {
        let bytes = |Partition { pairs, events, users, pending }: &Partition| {
            pairs.heap_bytes() + events.heap_bytes() + users.heap_bytes() + pending.heap_bytes()
        };
        self.partitions.iter().map(bytes).sum()
    }
}

#[derive(Default, Serialize, Deserialize)]
pub(in crate::query) struct Counts {
    events: u64,
    users: u64,
}

impl Merge for Counts {
    fn merge(&mut self, other: Counts) {
        self.events += other.events;
        self.users += other.users;
    }
}

impl<'a> TransitionsEvaluator<'a> {
    pub fn new(context: Context<'a>, query: &'a Paths) -> Result<TransitionsEvaluator<'a>> {
        let mut plan = context.plan();
        let walk = Walk::new(&mut plan, query)?;
        plan.anchor = Some(walk.visible);
        Ok(TransitionsEvaluator { context, query, plan, walk })
    }

    fn visit(&self, worker: &mut Worker, chunk: &Chunk<'_>) -> Result<()> {
        if let [only] = &mut worker.partitions[..] {
            let batches = self.walk.batches(chunk, self.walk.visible)?;
            let found = batches.iter().map(|batch| self.transitions(batch));
            return only.add(found.collect::<Result<_>>()?, chunk.scan.control);
        }
        let batch = chunk.batch_of(&chunk.users_with(self.walk.visible)?)?;
        worker.partition(self.transitions(&batch)?, chunk)
    }

    /// The first node, the second and the user of each.
    fn transitions(&self, batch: &Batch<'_>) -> Result<[Vec<u32>; 3]> {
        let visible = batch.selection(self.walk.visible)?;
        let nodes = batch.ordinals_of(self.walk.node, visible)?;
        let Some(next) = nodes.get(1..) else { return Ok(Default::default()) };
        // The positions from which a transition leads.
        let mut led =
            Stretches { joined: &self.walk.joined(batch)? }.before(visible).extract(visible);
        if self.walk.collapse {
            led &= &Bits::of_pairs(&nodes, next, |from, to| from != to);
        }
        let users = batch.users_of(&led.compress(&visible.to_vec()));
        Ok([led.compress(&nodes), led.compress(next), users])
    }

    /// The largest pairs of one partition, given what each thread has of it.
    fn largest(
        &self,
        (executor, keys): (&Executor<'_>, &Keys<'_>),
        mut shares: Vec<Partition>,
    ) -> Result<Grouped<Counts>> {
        let mut all = shares.pop().expect("a pool has a thread");
        let pending = all.take_pending();
        all.add(pending, executor.control)?;
        shares.into_iter().try_for_each(|share| all.absorb(share, executor.control))?;
        let Partition { pairs, events, users, .. } = all;
        let names = |some: &[u32]| {
            let name = |nodes| keys.values(self.walk.node, &pick(nodes, some));
            let names = name(&pairs.firsts)?.into_iter().zip(name(&pairs.seconds)?);
            Ok(names.map(|(from, to)| vec![from, to]).collect())
        };
        let firsts = |some: &[u32]| pick(&pairs.firsts, some);
        let largest = Grouped::largest(executor, &events, self.query.top, (&firsts, &names));
        Ok(largest?.map(|pair| Counts { events: events[pair as usize], users: users.count(pair) }))
    }
}

impl Evaluator for TransitionsEvaluator<'_> {
    type Tally = Grouped<Counts>;

    fn plan(&self) -> &Plan {
        &self.plan
    }

    fn run(&self, executor: &Executor<'_>, _: Emit<'_>) -> Result<Grouped<Counts>> {
        let keys = executor.keys(&self.plan);
        let nodes = executor.distinct_values(&self.plan, self.walk.node)?;
        let count = if nodes > MANY_NODES { PARTITIONS } else { 1 };
        let pairs = if count == 1 { Pairs::default } else { Pairs::hashed };
        let partitions =
            || (0..count).map(|_| Partition { pairs: pairs(), ..Default::default() }).collect();
        let mut workers = Workers::new(|| Worker { partitions: partitions(), users_before: 0 });
        let visit = |worker: &mut _, chunk: &Chunk<'_>| self.visit(worker, chunk);
        executor.scan((&self.plan, &keys), &mut workers, visit, |_, ()| Ok(()))?;

        let mut shares = Vec::from_iter((0..count).map(|_| Vec::new()));
        for worker in workers.into_vec() {
            shares.iter_mut().zip(worker.partitions).for_each(|(shares, it)| shares.push(it));
        }
        let each = parallel::try_map(shares, |shares| self.largest((executor, &keys), shares))?;
        let mut all = Grouped::default();
        for Grouped { groups, left_off } in each {
            all.groups.extend(groups);
            all.left_off += left_off;
        }
        Ok(all)
    }

    fn answer(&self, pairs: Grouped<Counts>, _: &Control) -> Result<Answer> {
        let (kept, left_off) = pairs.ranked(self.query.top, |counts| counts.events);
        let label = |node| self.walk.label(&self.plan, node);
        let transitions =
            kept.iter().map(|(pair, counts): &(Vec<GroupValue>, Counts)| Transition {
                from: label(&pair[0]),
                to: label(&pair[1]),
                events: counts.events,
                users: counts.users,
            });
        let figures = Figures::Transitions { transitions: transitions.collect() };
        let range = self.context.range.clone();
        Ok(Answer { left_off, ..Answer::new(self.context.query, range, figures) })
    }
}
