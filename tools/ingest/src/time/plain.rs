//! The form that nearly all programs write, `2026-01-11T09:00:00.5Z`, read at fixed places.

use jiff::civil::{Date, date};

use super::{Fault, SECOND, Zone};

/// `None` for any other text, and for rare cases such as a leap second: the full parser decides.
#[inline]
pub(super) fn parse(text: &str, zone: &mut Zone) -> Option<Result<i64, Fault>> {
    let (head, mut rest) = text.as_bytes().split_first_chunk::<19>()?;
    if !matches!([4, 7, 10, 13, 16].map(|at| head[at]), [b'-', b'-', b'T' | b' ', b':', b':']) {
        return None;
    }
    let pair = |at: usize, end| below([head[at], head[at + 1]], end);
    let year = pair(0, 100)? * 100 + pair(2, 100)?;
    let day = Date::new(year as i16, pair(5, 13)? as i8, pair(8, 32)? as i8).ok()?;
    let clock = (pair(11, 24)? * 60 + pair(14, 60)?) * 60 + pair(17, 60)?;
    let seconds = day.duration_since(date(1970, 1, 1)).as_secs() + clock;

    let mut nanos = 0;
    if let [b'.', b'0'..=b'9', ..] = rest {
        rest = &rest[1..];
        let mut place = SECOND;
        while let ([digit @ b'0'..=b'9', after @ ..], 10..) = (rest, place) {
            place /= 10;
            nanos += i64::from(digit - b'0') * place;
            rest = after;
        }
    }
    let wall = seconds.checked_mul(SECOND)?.checked_add(nanos)?;
    let minutes = match *rest {
        [] => return Some(zone.instant(Some(wall))),
        [b'Z'] | [b' ', b'U', b'T', b'C'] => 0,
        [sign @ (b'+' | b'-'), a, b, b':', c, d] => {
            (below([a, b], 24)? * 60 + below([c, d], 60)?) * if sign == b'+' { 1 } else { -1 }
        }
        _ => return None,
    };
    zone.met_offset |= minutes != 0;
    wall.checked_sub(minutes * 60 * SECOND).map(Ok)
}

/// The number that two digits spell, if it is below `end`.
#[inline]
fn below(digits: [u8; 2], end: i64) -> Option<i64> {
    let [tens, ones] = digits.map(|digit| i64::from(digit.wrapping_sub(b'0')));
    Some(tens * 10 + ones).filter(|&number| ones < 10 && number < end)
}

#[cfg(test)]
mod tests {
    use jiff::tz::TimeZone;

    use super::*;
    use crate::time::text;

    #[test]
    fn it_agrees_with_the_full_parser_on_any_change_of_one_character() {
        let mut zone = Zone::new(TimeZone::get("America/New_York").unwrap());
        for sample in [
            "2024-02-29T23:59:59.123456789Z",
            "2026-11-01 01:30:00",
            "1969-12-31 23:59:50.5 UTC",
            "2262-04-11T23:47:16.854-00:00",
            "1677-09-21T20:12:43.146+05:30",
        ] {
            assert!(parse(sample, &mut zone).is_some(), "{sample}");
            for (at, other) in (0..sample.len()).flat_map(|at| (' '..='Z').map(move |c| (at, c))) {
                let changed = format!("{}{other}{}", &sample[..at], &sample[at + 1..]);
                if let Some(time) = parse(&changed, &mut zone) {
                    assert_eq!(time, text::parse(&changed, None, &mut zone), "{changed}");
                }
            }
        }
    }
}
