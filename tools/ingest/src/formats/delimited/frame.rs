//! The lines that a database's client draws around the rows of a table.

use crate::Delimiter;

/// Whether a line is a rule such as `-----+---`, or a footer such as `(4 rows)`.
#[inline]
pub(super) fn is_frame(line: &str) -> bool {
    // Nearly every row is cleared by its last byte.
    matches!(line.trim_ascii_end().bytes().last(), Some(b'-' | b'+' | b'|' | b')'))
        && (is_rule(line) || is_footer(line.trim_ascii()))
}

/// Refuses the rule of a table that has only spaces between its columns. An empty cell and a value with
/// a space would put that row's other values in the wrong columns.
#[inline]
pub(super) fn check_widths(line: &str, delimiter: Delimiter) -> Result<&str, String> {
    if delimiter == Delimiter::Whitespace && is_rule(line) {
        return Err(
            "the columns have fixed widths, which are not read; export the table as CSV".into()
        );
    }
    Ok(line)
}

fn is_rule(line: &str) -> bool {
    line.bytes().all(|byte| b"-+|:,; \t".contains(&byte)) && line.contains("---")
}

/// Those of psql, sqlcmd and mysql.
fn is_footer(line: &str) -> bool {
    let rest = line.trim_start_matches('(');
    let words = rest.trim_start_matches(|c: char| c.is_ascii_digit());
    let after_noun = words.strip_prefix(" row").map(|it| it.strip_prefix('s').unwrap_or(it));
    words.len() < rest.len()
        && after_noun.is_some_and(|it| {
            matches!(it, ")" | " affected)") || it.starts_with(" in set") && it.ends_with(" sec)")
        })
}
