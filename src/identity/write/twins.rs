//! The several spellings that one id may have.

use crate::Moment;

/// A number's zeros are put back to make it up to this long.
const MAX_PADDED_DIGITS: usize = 12;

/// Shorter ids that differ only in case may well be two.
const MIN_CASELESS_BYTES: usize = 8;

/// The other ways in which an id may have been written.
pub(super) fn twins(id: &str) -> Vec<String> {
    let whole = id.trim().strip_suffix(".0").unwrap_or(id.trim());
    let mut twins = vec![id.trim().to_owned()];
    if let Ok(number) = whole.parse::<i64>() {
        let widths = number.to_string().len()..=MAX_PADDED_DIGITS;
        twins.extend([number.to_string(), format!("{number}.0")]);
        twins.extend(widths.skip(1).map(|width| format!("{number:0width$}")));
        twins.extend(as_r_writes(number));
    } else if let Some(number) = whole.contains("e+").then(|| whole.parse::<f64>().ok()).flatten() {
        twins.push(number.to_string());
    } else if id.len() >= MIN_CASELESS_BYTES {
        let spellings = [id.trim().to_owned()].into_iter().chain(other_uuid(id.trim()));
        twins.extend(spellings.flat_map(|it| [it.to_lowercase(), it.to_uppercase()]));
    }
    twins.retain(|twin| twin != id && !twin.is_empty());
    twins
}

/// R writes a round number with an exponent if that is shorter, as in `1e+05`.
fn as_r_writes(number: i64) -> Option<String> {
    let scientific = (number % 100_000 == 0).then(|| format!("{number:e}"))?;
    scientific.split_once('e').map(|(mantissa, exponent)| format!("{mantissa}e+{exponent:0>2}"))
}

/// A UUID without its dashes, or with them.
fn other_uuid(id: &str) -> Option<String> {
    let digits = id.replace('-', "");
    let is_uuid = digits.len() == 32 && digits.bytes().all(|byte| byte.is_ascii_hexdigit());
    let dashed = || [0..8, 8..12, 12..16, 16..20, 20..32].map(|part| &digits[part]).join("-");
    is_uuid.then(|| if digits == id { dashed() } else { digits.clone() })
}

/// How a value that has several spellings is written.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Form {
    Whole { has_point: bool },
    Time { has_space: bool, is_local: bool },
}

impl Form {
    pub fn of(text: &str) -> Option<Form> {
        if text.strip_suffix(".0").unwrap_or(text).parse::<i64>().is_ok() {
            return Some(Form::Whole { has_point: text.contains('.') });
        }
        let time = text.contains(':').then(|| text.parse::<Moment>().ok())??;
        Some(Form::Time { has_space: text.contains(' '), is_local: time.is_local() })
    }
}

/// Whether two ids spell one kind of value in two ways. An id may have parts, joined by `|`.
pub(super) fn are_unlike(a: &str, b: &str) -> bool {
    a.split('|').zip(b.split('|')).any(|(a, b)| match Form::of(a).zip(Form::of(b)) {
        Some((a, b)) => std::mem::discriminant(&a) == std::mem::discriminant(&b) && a != b,
        None => false,
    })
}
