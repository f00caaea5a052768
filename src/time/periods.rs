//! The periods of a range of time, numbered in order.

use super::{Calendar, Duration, Period, Timestamp};
use crate::kernels::accelerated;

/// The low bits that are zero in any whole number of hours, in nanoseconds.
const HOUR_ZEROS: u32 = 13;

/// Consecutive periods of one kind, numbered from 0. A time outside them belongs to the nearest.
#[derive(Debug)]
pub(crate) struct Periods {
    /// Whether many sessions end in another period than they start in.
    pub are_short: bool,
    starts: Vec<Timestamp>,
    lookup: Lookup,
}

#[derive(Debug)]
enum Lookup {
    /// Every period has this length.
    Even(Duration),
    /// Time is cut into steps of `1 << shift` nanoseconds, about one period each. This has the
    /// number of the period in which each step starts.
    Table { shift: u32, numbers: Vec<u32> },
}

impl Periods {
    /// The periods from the one that holds `first` to the one that holds `last`.
    pub fn new(calendar: &Calendar, period: Period, first: Timestamp, last: Timestamp) -> Periods {
        const DAY: u64 = 86_400;
        let usual = Duration::from_secs(match period {
            Period::Hour => 3_600,
            Period::Day => DAY,
            Period::Week => 7 * DAY,
            Period::Month => 28 * DAY,
            Period::Quarter => 90 * DAY,
            Period::Year => 365 * DAY,
        });
        let mut starts = vec![calendar.period_start(period, first)];
        loop {
            let start = starts[starts.len() - 1];
            let mut next = calendar.next(period, start);
            if next > last || next <= start || next.0 == i64::MAX {
                break;
            }
            starts.push(next);
            // Far from a change of the clock, there is no need to ask the calendar.
            if matches!(period, Period::Hour | Period::Day | Period::Week)
                && next.since(start) == usual
            {
                let change = calendar.next_change(start.saturating_sub(Duration::from_secs(DAY)));
                let steady_until = change.map_or(last, |change| change.min(last));
                while next.saturating_add(usual) < steady_until {
                    next = next.saturating_add(usual);
                    starts.push(next);
                }
            }
        }

        let are_short = period == Period::Hour;
        let span = last.max(first).since(starts[0]);
        let is_even = starts.array_windows().all(|[start, next]| next.since(*start) == usual)
            && span.0 < 1 << 62;
        if is_even {
            return Periods { are_short, starts, lookup: Lookup::Even(usual) };
        }
        let (shift, mut number) = (usual.0.ilog2(), 0);
        let numbers = (0..=span.0 >> shift).map(|step| {
            let time = starts[0].saturating_add(Duration(step << shift));
            number += starts[number + 1..].iter().take_while(|&&start| start <= time).count();
            number as u32
        });
        Periods { are_short, lookup: Lookup::Table { shift, numbers: numbers.collect() }, starts }
    }

    pub fn start(&self, number: u32) -> Timestamp {
        self.starts[number as usize]
    }

    /// The number of the period that holds `time`.
    pub fn number(&self, time: Timestamp) -> u32 {
        let mut number = [0];
        self.write_numbers(&[time], |time| time, &mut number);
        number[0]
    }

    /// The number of the period that holds the `time` of each item.
    #[inline(always)]
    pub fn numbers<T: Copy>(&self, items: &[T], time: impl Fn(T) -> Timestamp) -> Vec<u32> {
        let mut numbers = vec![0; items.len()];
        accelerated!(|_| self.write_numbers(items, time, &mut numbers));
        numbers
    }

    /// [`Periods::numbers`], for a caller that is already compiled for the best CPU.
    #[inline(always)]
    pub fn write_numbers<T: Copy>(
        &self,
        items: &[T],
        time: impl Fn(T) -> Timestamp,
        numbers: &mut [u32],
    ) {
        let (starts, origin) = (&self.starts[..], self.starts[0]);
        let latest = starts[starts.len() - 1];
        let offset = move |item| time(item).max(origin).min(latest).0.wrapping_sub(origin.0) as u64;
        match self.lookup {
            Lookup::Even(length) => {
                let inverse = 1.0 / (length.0 >> HOUR_ZEROS) as f64;
                for (number, &item) in numbers.iter_mut().zip(items) {
                    *number = quotient(offset(item) >> HOUR_ZEROS, inverse);
                }
            }
            Lookup::Table { shift, numbers: ref table } => {
                for (number, &item) in numbers.iter_mut().zip(items) {
                    let offset = offset(item);
                    let has_ended = |number: u32| {
                        let next = starts.get(number as usize + 1);
                        next.is_some_and(|next| next.since(origin).0 <= offset)
                    };
                    *number = table[(offset >> shift) as usize];
                    *number += u32::from(has_ended(*number));
                    while has_ended(*number) {
                        *number += 1;
                    }
                }
            }
        }
    }
}

/// `dividend / divisor`, given `1 / divisor`, in steps that vectorize as division does not.
///
/// Below 2^49, the product's error is less than the half that keeps it off a whole number.
#[inline(always)]
fn quotient(dividend: u64, inverse: f64) -> u32 {
    // From here to twice as much, a float's low bits are a whole number.
    const WHOLE: f64 = (1u64 << 52) as f64;
    let dividend = f64::from_bits(WHOLE.to_bits() | dividend) - (WHOLE - 0.5);
    (dividend * inverse + 0.5 + WHOLE).to_bits().wrapping_sub(1) as u32
}
