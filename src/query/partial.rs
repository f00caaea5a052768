//! Answering one shard at a time, for engines that spread shards over machines.

use std::time::Instant;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::aggregate::Merge;
use super::evaluator::{Context, Evaluator};
use super::run::{Job, LONG_LIST, Outcome, dispatch, sort_by_user};
use super::warnings::{Checks, Evidence};
use crate::{
    Answer, Cell, Control, Decimal, Error, Index, Query, Result, Stats, Table, Timestamp, sort,
};

/// Tallies are private, and may change shape in any release.
const RELEASE: &str = env!("CARGO_PKG_VERSION");

/// What a merge holds for each byte of JSON, if the shards have few groups in common.
const MERGING_BYTES_PER_BYTE: u64 = 4;

const LARGE_PARTIALS: &str =
    "its partials are too large to merge; use fewer keys in `by`, or narrow the range or `where`";

/// One shard's share of an answer.
///
/// It is a message, not a store: only the release that made it can merge it.
///
/// ```
/// # use std::sync::Arc;
/// use stepdex::{Control, Funnel, Partial};
/// # use stepdex::{EventBatch, Field, Index, Memory, Timestamp, WriteOptions, Writer};
/// # let (storage, mut options) = (Arc::new(Memory::new()), WriteOptions::default());
/// # options.shards = Some(4);
/// # let mut writer = Writer::create(storage.clone(), options)?;
/// # writer.push(
/// #     EventBatch::new([10, 20, 30].map(Timestamp::from_nanos).to_vec())
/// #         .with(Field::User, ["ann", "bo", "ann"].into_iter().collect())
/// #         .with(Field::Event, ["home", "home", "pay"].into_iter().collect()),
/// # )?;
/// # writer.commit()?;
/// # let index = Index::open_storage(storage)?;
///
/// let query = Funnel::new(["home", "pay"])?.into();
/// let mut partials = Vec::new();
/// for shard in 0..index.shards() {
///     let message = index.query_shard(&query, shard, &Control::new())?.to_json();
///     partials.push(Partial::from_json(&message)?);
/// }
/// assert_eq!(index.merge(partials)?.total, index.query(&query)?.total);
/// # Ok::<(), stepdex::Error>(())
/// ```
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Partial {
    release: String,
    generation: u64,
    /// Tells this generation from that of the same number in another index.
    snapshot: u32,
    shard: usize,
    query: Box<RawValue>,
    /// A [`Share`], whose type depends on the query.
    share: Box<RawValue>,
    /// With `compare`, the same for the previous range.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    previous: Option<Box<RawValue>>,
    checksum: u32,
}

#[derive(Serialize, Deserialize)]
struct Share<T> {
    tally: T,
    rows: Vec<Vec<SentCell>>,
    evidence: Evidence,
    stats: Stats,
}

impl<T> Share<T> {
    fn take_rows(&mut self) -> impl Iterator<Item = Vec<Cell>> {
        self.rows.drain(..).map(|row| row.into_iter().map(|cell| cell.0).collect())
    }
}

#[derive(Serialize, Deserialize)]
struct SentCell(#[serde(with = "CellVariants")] Cell);

#[derive(Serialize, Deserialize)]
#[serde(remote = "Cell")]
enum CellVariants {
    Null,
    Text(String),
    Count(u64),
    Float(#[serde(with = "bits")] f64),
    Decimal(Decimal),
    Time(Timestamp),
    Flag(bool),
}

/// Parsing a float's digits may change its last bit.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(float: &f64, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_u64(float.to_bits())
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<f64, D::Error> {
        u64::deserialize(from).map(f64::from_bits)
    }
}

impl Partial {
    /// The shard that it answers for.
    pub fn shard(&self) -> usize {
        self.shard
    }

    /// One line of JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a partial is text and numbers")
    }

    /// Reads the text of [`Partial::to_json`], which must be unchanged.
    pub fn from_json(text: &str) -> Result<Partial> {
        serde_json::from_str(text).map_err(unreadable)
    }

    /// Takes out the rows of its list, so that they need not be held until every shard has answered.
    /// Their columns are those of [`Index::prepare`].
    #[doc(hidden)]
    pub fn take_rows(&mut self) -> Result<Vec<Vec<Cell>>> {
        // A damaged partial must not get a new checksum.
        if self.checksum != self.checksum() {
            return Ok(Vec::new());
        }
        let mut share: Share<Box<RawValue>> =
            serde_json::from_str(self.share.get()).map_err(unreadable)?;
        let rows = share.take_rows().collect();
        self.share = raw(&share);
        self.checksum = self.checksum();
        Ok(rows)
    }

    fn shares(&self) -> impl Iterator<Item = &str> {
        std::iter::once(&self.share).chain(&self.previous).map(|share| share.get())
    }

    fn checksum(&self) -> u32 {
        let mut crc = crc32fast::Hasher::new();
        crc.update(&(self.shard as u64).to_le_bytes());
        crc.update(self.query.get().as_bytes());
        self.shares().for_each(|share| crc.update(share.as_bytes()));
        crc.finalize()
    }

    fn check(&self, index: &Index, first: &Partial) -> Result<()> {
        let fault = if self.release != RELEASE {
            format!("is from stepdex {}, and this is {RELEASE}", self.release)
        } else if self.checksum != self.checksum() {
            "has been damaged or reformatted".to_owned()
        } else if self.generation != index.generation() {
            let now = index.generation();
            format!("is from generation {}, and the index is at {now}", self.generation)
        } else if self.snapshot != index.checksum() || self.shard >= index.shards() {
            "is from another index, or was made with other definitions".to_owned()
        } else if self.query.get() != first.query.get() {
            format!("answers another query than that of shard {}", first.shard)
        } else {
            return Ok(());
        };
        Err(Error::Input(format!("the partial of shard {} {fault}; run it again", self.shard)))
    }
}

fn unreadable(error: serde_json::Error) -> Error {
    Error::Input(format!("this is not a partial result: {error}"))
}

impl Index {
    /// Answers a query for one shard, counted from 0, reading no other shard's events.
    pub fn query_shard(&self, query: &Query, shard: usize, control: &Control) -> Result<Partial> {
        self.partial(query, OneShard { shard, control, sink: None })
    }

    /// [`Index::query_shard`], but a list goes to `sink` as in [`Index::stream`], and not into the
    /// partial.
    pub fn stream_shard(
        &self,
        query: &Query,
        shard: usize,
        control: &Control,
        mut sink: impl FnMut(Table) -> Result<()>,
    ) -> Result<Partial> {
        self.partial(query, OneShard { shard, control, sink: Some(&mut sink) })
    }

    fn partial(&self, query: &Query, job: OneShard<'_>) -> Result<Partial> {
        let OneShard { shard, control, mut sink } = job;
        let ask = |query: &Query, sink: &mut Option<&mut dyn FnMut(Table) -> Result<()>>| {
            self.attempt((query, shard..shard.saturating_add(1)), control, &mut |index| {
                let sink = sink.as_mut().map(|sink| sink as _);
                dispatch(index, query, OneShard { shard, control, sink })
            })
        };
        let share = ask(query, &mut sink)?;
        let mut partial = Partial {
            release: RELEASE.to_owned(),
            generation: self.generation(),
            snapshot: self.checksum(),
            shard,
            query: raw(query),
            share,
            previous: self.previous_query(query)?.map(|it| ask(&it, &mut None)).transpose()?,
            checksum: 0,
        };
        partial.checksum = partial.checksum();
        Ok(partial)
    }

    /// Checks a query without running it. If it asks for a list, this has the columns and no rows.
    pub fn prepare(&self, query: &Query) -> Result<Option<Table>> {
        dispatch(self, query, Preparing)
    }

    /// Joins one partial from each shard, in any order, into the answer of [`Index::query`].
    ///
    /// It reads no events. Partials of another snapshot or query, and shards that are missing or
    /// repeated, are an [`Error::Input`]. The elapsed time is that of the slowest shard.
    pub fn merge(&self, partials: impl IntoIterator<Item = Partial>) -> Result<Answer> {
        self.merge_with(partials.into_iter().map(Ok), &Control::new())
    }

    /// [`Index::merge`], which `control` can stop.
    ///
    /// Each partial takes four times the size of its JSON from the control's memory as it arrives.
    /// So if `partials` reads them one by one, it is stopped before it has read too many.
    pub fn merge_with(
        &self,
        partials: impl IntoIterator<Item = Result<Partial>>,
        control: &Control,
    ) -> Result<Answer> {
        self.merge_from(&mut partials.into_iter(), control)
    }

    /// Not generic, or every caller's crate would compile the evaluators again.
    fn merge_from(
        &self,
        partials: &mut dyn Iterator<Item = Result<Partial>>,
        control: &Control,
    ) -> Result<Answer> {
        let held = control.reservation();
        let admit = |partial: Result<Partial>| {
            let partial = control.check().and(partial)?;
            let bytes: usize = partial.shares().map(str::len).sum();
            held.grow(bytes as u64 * MERGING_BYTES_PER_BYTE, LARGE_PARTIALS)?;
            Ok(partial)
        };
        let mut partials = partials.map(admit).collect::<Result<Vec<_>>>()?;
        sort::by_key(&mut partials, Partial::shard);
        partials.iter().try_for_each(|partial| partial.check(self, &partials[0]))?;
        if let Some([repeated, _]) = partials.array_windows().find(|[a, b]| a.shard == b.shard) {
            return Err(Error::Input(format!("shard {} has two partials", repeated.shard)));
        }
        let is_missing = |&shard: &usize| partials.get(shard).is_none_or(|it| it.shard != shard);
        if let Some(shard) = (0..self.shards()).find(is_missing) {
            let last = self.shards() - 1;
            return Err(Error::Input(format!("shard {shard} has no partial; run 0 to {last}")));
        }
        let query = &Query::from_json(partials[0].query.get())?;
        let previous = partials.iter_mut().filter_map(|it| it.previous.take()).collect();
        let index = &self.under(control);
        let merge = |query: &Query, shares| dispatch(index, query, Merging { shares, control });
        let answer = merge(query, partials.into_iter().map(|it| it.share).collect())?;
        index.compared((query, answer), control, |query, _| merge(query, previous))
    }
}

struct Preparing;

impl Job for Preparing {
    type Output = Option<Table>;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Option<Table>> {
        Ok(context.list(kind))
    }
}

struct OneShard<'a> {
    shard: usize,
    control: &'a Control,
    sink: Option<&'a mut dyn FnMut(Table) -> Result<()>>,
}

impl Job for OneShard<'_> {
    /// A [`Share`].
    type Output = Box<RawValue>;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Box<RawValue>> {
        let (OneShard { shard, control, sink }, index) = (self, context.index);
        index.check_shard(shard)?;
        let (started, mut rows) = (Instant::now(), Vec::new());
        let held = control.reservation();
        let mut keep = |part: Table| {
            held.grow(part.heap_bytes(), LONG_LIST)?;
            rows.extend(part.rows.into_iter().map(|row| row.into_iter().map(SentCell).collect()));
            Ok(())
        };
        let checks = Checks::of_query(context, kind.plan())?;
        let sink = sink.map_or(&mut keep as &mut dyn FnMut(Table) -> Result<()>, |it| it);
        let Outcome { tally, mut stats, evidence } = Outcome::over(
            shard..shard + 1,
            context,
            kind,
            &checks,
            control,
            (None, &mut |part, _| sink(part)),
        )?;
        stats.elapsed_ms = started.elapsed().as_secs_f64() * 1e3;
        Ok(raw(&Share { tally, rows, evidence, stats }))
    }
}

fn raw(value: &impl Serialize) -> Box<RawValue> {
    serde_json::value::to_raw_value(value).expect("queries and tallies have only text for keys")
}

struct Merging<'a> {
    shares: Vec<Box<RawValue>>,
    control: &'a Control,
}

impl Job for Merging<'_> {
    type Output = Answer;

    fn run(self, context: Context<'_>, kind: &impl Evaluator) -> Result<Answer> {
        let (mut tally, mut rows, mut stats) = (Default::default(), Vec::new(), Stats::default());
        let mut evidence = Evidence::default();
        for share in self.shares {
            self.control.check()?;
            let mut share: Share<_> = serde_json::from_str(share.get()).map_err(unreadable)?;
            rows.extend(share.take_rows());
            Merge::merge(&mut tally, share.tally);
            evidence.merge(share.evidence);
            stats.merge(share.stats);
        }
        let checks = Checks::of_query(context, kind.plan())?;
        let mut answer =
            Outcome { tally, stats, evidence }.answer(context, kind, &checks, self.control)?;
        if let Some(list) = &mut answer.rows {
            sort_by_user(&mut rows);
            list.rows = rows;
        }
        Ok(answer)
    }
}

impl Merge for Stats {
    fn merge(&mut self, other: Stats) {
        self.elapsed_ms = self.elapsed_ms.max(other.elapsed_ms);
        self.segments_read += other.segments_read;
        self.segments_skipped += other.segments_skipped;
        self.bytes_read_since_open += other.bytes_read_since_open;
    }
}
