//! ORC's timestamps, which count from 2015-01-01 on the writer's clock.
//!
//! The library would turn each into a wall-clock time in nanoseconds, which fails on the year 9999
//! and on Java's names for zones. So it gives the counts as decimals, and they are converted here.

use std::sync::Arc;

use arrow_array::cast::AsArray;
use arrow_array::types::{Decimal128Type, TimestampMicrosecondType, TimestampNanosecondType};
use arrow_array::{Array, ArrayRef, Decimal128Array, make_array};
use arrow_schema::{ArrowError, DataType};
use jiff::Timestamp;
use jiff::fmt::temporal::DateTimeParser;
use jiff::tz::{TimeZone, TimeZoneDatabase};

use crate::arrow::{children, map_children};

/// The type in which the library gives nanoseconds of any size.
pub(super) const NANOS: DataType = DataType::Decimal128(38, 9);

const SECOND: i128 = 1_000_000_000;

/// How one stripe's timestamps are read.
pub(super) struct Clock {
    zone: TimeZone,
    /// The zone's offset at the start of 2015, in nanoseconds.
    base_offset: i128,
    /// Spark means an instant by a timestamp. Hive and the rest mean what the clock showed.
    means_instants: bool,
}

/// A zone by the name that Java gives it, such as `PRC` or `GMT+08:00`.
pub(super) fn java_zone(name: &str) -> Option<TimeZone> {
    // The system's database may lack the older names.
    TimeZoneDatabase::bundled().get(name).ok().filter(|_| !name.contains(':')).or_else(|| {
        let offset = name.trim_start_matches("GMT").trim_start_matches("UTC");
        DateTimeParser::new().parse_time_zone(offset).ok()
    })
}

impl Clock {
    pub fn new(zone: TimeZone, means_instants: bool) -> Clock {
        let base = zone.to_ambiguous_timestamp(jiff::civil::date(2015, 1, 1).into());
        let base_offset = base.compatible().map_or(0, |base| zone.to_offset(base).seconds());
        Clock { zone, base_offset: i128::from(base_offset) * SECOND, means_instants }
    }

    /// `array` with timestamps wherever the file's own type, `declared`, has them.
    pub fn restore(&self, array: &ArrayRef, declared: &DataType) -> Result<ArrayRef, ArrowError> {
        if array.data_type() == declared {
            return Ok(array.clone());
        }
        match (array.as_primitive_opt::<Decimal128Type>(), declared) {
            (Some(counts), DataType::Timestamp(_, Some(_))) => {
                timestamps(&counts.unary(|count| unwrapped(count).unwrap_or(count)), true)
            }
            (Some(counts), _) => {
                let read = |count| unwrapped(count).unwrap_or_else(|| self.read(count));
                timestamps(&counts.unary(read), self.means_instants)
            }
            (None, _) => {
                let data = array.to_data();
                let restored = (data.child_data().iter().zip(children(declared)))
                    .map(|(child, declared)| self.restore(&make_array(child.clone()), &declared))
                    .collect::<Result<Vec<_>, _>>()?;
                let mut types = restored.iter().map(|child| child.data_type().clone());
                let parent = map_children(array.data_type(), |_| types.next().unwrap_or(NANOS));
                let restored = restored.iter().map(|child| child.to_data()).collect();
                Ok(make_array(data.into_builder().data_type(parent).child_data(restored).build()?))
            }
        }
    }

    /// The time that the writer meant, given the one that the library finds by assuming UTC.
    fn read(&self, count: i128) -> i128 {
        // Writers round the seconds of a time before 1970 upward if it has milliseconds. The
        // library has allowed for that by the sign of the wrong time.
        let rounding = |time: i128| {
            if time < 0 && time.rem_euclid(SECOND) >= 1_000_000 { SECOND } else { 0 }
        };
        let stored = count + rounding(count) - self.base_offset;
        let instant = stored - rounding(stored);
        if self.means_instants {
            return instant;
        }
        let nearest = if instant < 0 { Timestamp::MIN } else { Timestamp::MAX };
        let offset = self.zone.to_offset(Timestamp::from_nanosecond(instant).unwrap_or(nearest));
        instant + i128::from(offset.seconds()) * SECOND
    }
}

/// Arrow's writer gives a time before 1970 a negative fraction of a second. The library takes that for
/// unsigned, which puts the time in the years 2262 to 2554. This is the time that was meant, if so.
fn unwrapped(count: i128) -> Option<i128> {
    let time = count - (1 << 64);
    // A real time in those years, such as one that stands for never, has whole microseconds.
    let is_wrapped = (i128::from(i64::MIN)..0).contains(&time) && time % 1000 == 0;
    // The library has also taken off the second by which Java's writer rounds up.
    is_wrapped.then(|| if time < -SECOND { time + SECOND } else { time })
}

/// In nanoseconds if they all fit, and otherwise in microseconds.
fn timestamps(nanos: &Decimal128Array, are_instants: bool) -> Result<ArrayRef, ArrowError> {
    let zone = are_instants.then_some("UTC");
    if let Ok(times) = nanos.try_unary::<_, TimestampNanosecondType, _>(i64::try_from) {
        return Ok(Arc::new(times.with_timezone_opt(zone)));
    }
    let times = nanos
        .try_unary::<_, TimestampMicrosecondType, _>(|time| i64::try_from(time.div_euclid(1000)))
        .map_err(|_| ArrowError::ParseError("a timestamp is out of range".into()))?;
    Ok(Arc::new(times.with_timezone_opt(zone)))
}

#[test]
fn a_negative_fraction_is_told_from_a_far_time() {
    let nanos = |text: &str| text.parse::<Timestamp>().unwrap().as_nanosecond();
    let meant = unwrapped(nanos("2549-09-19T11:34:33.209551616Z"));
    assert_eq!(meant, Some(nanos("1965-03-01T12:00:00.5Z")));
    assert_eq!(unwrapped((1 << 64) - SECOND / 2), Some(-SECOND / 2));
    for real in ["2300-01-01T00:00:00Z", "2499-12-31T23:59:59.999999Z", "2026-01-01T00:00:00.5Z"] {
        assert_eq!(unwrapped(nanos(real)), None);
    }
}
