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
        let in_place =
            fields.iter().zip(names).filter(|(field, name)| is_name(field, name)).count();
        if in_place == names.len() && in_place == fields.len() {
            return Some(Header::Repeated);
        }
        // Values may happen to be names of columns, but a row of data nearly always has a number or a time.
        let is_figure = |field: &str| {
            field.starts_with(|c: char| c.is_ascii_digit()) && !names.iter().any(|it| it == field)
        };
        if fields.iter().any(is_figure) {
            return None;
        }
        let mut unmet = HashSet::from_iter(names.iter().map(|name| name.to_ascii_lowercase()));
        let named = fields
            .iter()
            .filter(|field| unmet.remove(&cleaned(field).to_ascii_lowercase()))
            .count();
        let is_most = |count: usize| count > 1 && 2 * count > fields.len();
        match named > in_place {
            true => (is_most(named) && named >= fields.len().min(3)).then_some(Header::Reordered),
            false => is_most(in_place).then_some(Header::Changed),
        }
    }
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
