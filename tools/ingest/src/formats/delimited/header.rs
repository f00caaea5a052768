//! Files that were joined with `cat` have a header each, byte order mark and all.

use foldhash::HashSet;

use super::fields::Fields;

/// A header among the rows, beside the first.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Header {
    Repeated,
    /// It adds, lacks or renames some columns, and the others are in their places.
    Changed,
    /// The rows under it would be read into the wrong columns.
    Reordered,
}

impl Header {
    /// A row is one if its first field, and most others, are among the `names` of the columns.
    #[inline]
    pub fn of(fields: &Fields<'_>, names: &[String]) -> Option<Header> {
        let first = fields.iter().map(cleaned).find(|field| !field.is_empty())?;
        let is_likely = names.iter().any(|name| first.eq_ignore_ascii_case(name));
        is_likely.then(|| Header::of_likely(fields, names))?
    }

    #[cold]
    fn of_likely(fields: &Fields<'_>, names: &[String]) -> Option<Header> {
        let in_place = || fields.iter().zip(names).filter(|(field, name)| is_name(field, name));
        if fields.len() == names.len() && in_place().count() == names.len() {
            return Some(Header::Repeated);
        }
        // Values may happen to be names of columns, but a row of data nearly always has a number or a time.
        let is_figure = |field: &str| {
            2 * field.bytes().filter(u8::is_ascii_digit).count() > field.len()
                && !names.iter().any(|it| it == field)
        };
        if fields.iter().any(is_figure) {
            return None;
        }
        let filled = || fields.iter().map(cleaned).filter(|field| !field.is_empty());
        let mut unmet = HashSet::from_iter(names.iter().map(|name| name.to_ascii_lowercase()));
        let (len, named) = (
            filled().count(),
            filled().filter(|it| unmet.remove(&it.to_ascii_lowercase())).count(),
        );
        let placed = in_place().filter(|(_, name)| !name.is_empty()).count();
        // Someone may be called `user`, but not `user_id`.
        let names_ids = in_place().any(|(_, name)| name.to_ascii_lowercase().ends_with("_id"));
        let is_header = named > 1 && 2 * named > len && (placed > 0 || named >= len.min(3))
            || names_ids && len == 2;
        is_header.then_some(if named > placed { Header::Reordered } else { Header::Changed })
    }
}

/// The first of the `names` in whose place a later header has another, and that other.
pub(super) fn renamed<'a>(fields: &Fields<'a>, names: &'a [String]) -> Option<(&'a str, &'a str)> {
    let mut pairs = names.iter().map(String::as_str).zip(fields.iter().map(cleaned));
    pairs.find(|(name, field)| !name.is_empty() && !field.is_empty() && !is_name(field, name))
}

fn is_name(field: &str, name: &str) -> bool {
    cleaned(field).eq_ignore_ascii_case(name)
}

/// After a byte order mark, the parser takes quotes for text.
#[inline]
fn cleaned(field: &str) -> &str {
    field
        .strip_prefix('\u{feff}')
        .map_or(field, |rest| rest.trim_matches(['\u{feff}', '"']))
        .trim_ascii()
}
