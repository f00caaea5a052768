//! Numbers as spreadsheets write them, with decimal commas or in groups.

use stepdex::is_digits;

/// `1234.5` for `1234,5`, `1.234,5` or `1 234,5`. `None` for text that is no such number.
pub(crate) fn from_decimal_comma(text: &str) -> Option<String> {
    ungroup(text, &['.', ' ', '\u{a0}', '\u{202f}', '\''], ',')
}

/// `1234.5` for `1,234.5`. `None` for text that is no such number.
pub(crate) fn from_grouped(text: &str) -> Option<String> {
    ungroup(text, &[','], '.')
}

fn ungroup(text: &str, separators: &[char], point: char) -> Option<String> {
    let unsigned = text.strip_prefix('-').unwrap_or(text);
    let (whole, fraction) = match unsigned.split_once(point) {
        Some((whole, fraction)) => (whole, Some(fraction)),
        None => (unsigned, None),
    };
    let mut groups = whole.split(separators);
    let first = groups.next()?;
    let is_number = is_digits(first)
        && fraction.is_none_or(is_digits)
        && groups.all(|group| first.len() <= 3 && group.len() == 3 && is_digits(group));
    let plain = text.chars().filter(|c| !separators.contains(c));
    is_number.then(|| plain.map(|c| if c == point { '.' } else { c }).collect())
}
