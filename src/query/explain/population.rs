//! The users of both ranges together: how each fared, and how long each was watched.

use std::ops::{AddAssign, Sub};

use roaring::RoaringBitmap;

use super::sample::Sample;
use crate::format::from_rising;
use crate::kernels::Bits;
use crate::query::statistics::Proportion;
use crate::{Control, Explain, Result};

/// The ranges, as positions in pairs. Without `compare`, the previous one has no users.
pub(super) const PREVIOUS: usize = 0;
pub(super) const CURRENT: usize = 1;

/// A user has had enough time once this many in 100 of those who convert would have done so.
const ENOUGH_PERCENTILE: usize = 99;

/// Those who have had less are put in at most this many bands.
const MAX_BANDS: usize = 64;

/// Some users, counted by range and then by whether they convert.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Counts(pub [u32; 4]);

impl Counts {
    pub fn users(self, range: usize) -> u32 {
        self.0[2 * range] + self.converted(range)
    }

    pub fn converted(self, range: usize) -> u32 {
        self.0[2 * range + 1]
    }

    pub fn conversion(self, range: usize) -> Proportion {
        Proportion::of(self.converted(range).into(), self.users(range).into())
    }

    pub fn conversions(self) -> [Proportion; 2] {
        [PREVIOUS, CURRENT].map(|range| self.conversion(range))
    }
}

impl AddAssign for Counts {
    fn add_assign(&mut self, other: Counts) {
        self.0 = std::array::from_fn(|at| self.0[at] + other.0[at]);
    }
}

impl Sub for Counts {
    type Output = Counts;

    fn sub(self, other: Counts) -> Counts {
        Counts(std::array::from_fn(|at| self.0[at] - other.0[at]))
    }
}

/// A user is known by their line: those of the previous range come first.
pub(super) struct Population {
    pub is_compared: bool,
    pub min_users: u32,
    /// For each user, the place in [`Counts`] that counts them.
    pub outcomes: Vec<u8>,
    /// How many required steps each takes after step 1.
    pub depths: Vec<u8>,
    /// For each user, 0 if they have had time enough to convert. Others are in bands of users who
    /// have had about as long.
    pub bands: Vec<u8>,
    pub total: Counts,
    /// Those of each range who convert.
    converted: [RoaringBitmap; 2],
}

impl Population {
    pub fn new(
        query: &Explain,
        current: &Sample,
        previous: Option<&Sample>,
        control: &Control,
    ) -> Result<Population> {
        let last = query.steps.iter().filter(|step| !step.optional).count() as u8 - 1;
        let (mut outcomes, mut depths) = (Vec::new(), Vec::new());
        let (mut seconds_left, mut delays) = (Vec::new(), Vec::new());
        for (range, sample) in (0..).zip([previous, Some(current)]) {
            let Some(Sample { entrants, .. }) = sample else { continue };
            outcomes.extend(entrants.depths.iter().map(|&it| 2 * range + u8::from(it == last)));
            depths.extend(&entrants.depths);
            seconds_left.extend(&entrants.seconds_left);
            delays.extend(&entrants.delays);
        }
        let mut total = Counts::default();
        outcomes.iter().for_each(|&outcome| total.0[outcome as usize] += 1);
        let converted =
            [1, 3].map(|outcome| from_rising(&Bits::of(&outcomes, |it| it == outcome).to_vec()));
        Ok(Population {
            converted,
            is_compared: previous.is_some(),
            min_users: query.min_users.try_into().unwrap_or(u32::MAX),
            bands: bands(&seconds_left, delays, control)?,
            outcomes,
            depths,
            total,
        })
    }

    pub fn len(&self) -> usize {
        self.outcomes.len()
    }

    pub fn count(&self, users: &RoaringBitmap) -> Counts {
        let earlier = users.range_cardinality(..self.total.users(PREVIOUS));
        let [before, now] = self.converted.each_ref().map(|it| it.intersection_len(users));
        Counts([earlier - before, before, users.len() - earlier - now, now].map(|it| it as u32))
    }

    /// Whether a segment and the other users are both large enough in a range.
    pub fn splits(&self, segment: Counts, range: usize) -> bool {
        segment.users(range).min((self.total - segment).users(range)) >= self.min_users
    }

    pub fn is_searchable(&self, segment: Counts) -> bool {
        self.splits(segment, CURRENT) || self.splits(segment, PREVIOUS)
    }

    /// A segment's share of the users of each range.
    pub fn shares(&self, segment: Counts) -> [Proportion; 2] {
        let share =
            |range| Proportion::of(segment.users(range).into(), self.total.users(range).into());
        [PREVIOUS, CURRENT].map(share)
    }

    /// The share of each range's users who have not had time enough.
    pub fn hurried_shares(&self) -> [f64; 2] {
        let hurried = from_rising(&Bits::of(&self.bands, |band| band > 0).to_vec());
        self.shares(self.count(&hurried)).map(Proportion::rate)
    }
}

/// Visits some users. It takes them from the set in blocks, which is several times quicker than singly.
#[inline]
pub(super) fn for_each(users: &RoaringBitmap, mut visit: impl FnMut(usize)) {
    let (mut users, mut block) = (users.iter(), [0; 256]);
    while let users @ [_, ..] = users.next_many(&mut block) {
        users.iter().for_each(|&user| visit(user as usize));
    }
}

/// The time that users take is a better guide than the window, which is often far longer or absent,
/// and starts again with each entry.
fn bands(seconds_left: &[u32], mut delays: Vec<u32>, control: &Control) -> Result<Vec<u8>> {
    let enough = match delays.len() * ENOUGH_PERCENTILE / 100 {
        _ if delays.is_empty() => 0,
        rank => *delays.select_nth_unstable(rank).1,
    };
    let mut short = Vec::from_iter(seconds_left.iter().copied().filter(|&left| left < enough));
    control.sort(&mut short)?;
    // More users can show smaller differences, so they need narrower bands.
    let bands = (short.len().isqrt() / 8).min(MAX_BANDS);
    let edges = Vec::from_iter((1..bands).map(|band| short[band * short.len() / bands]));
    let band = |&left: &u32| match left < enough {
        true => 1 + edges.partition_point(|&edge| edge <= left) as u8,
        false => 0,
    };
    Ok(seconds_left.iter().map(band).collect())
}
