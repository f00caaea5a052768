//! The lines that a database's client draws around the rows of a table.

/// Whether a line is a rule such as `-----+---`, or a footer such as `(4 rows)`.
#[inline]
pub(super) fn is_frame(line: &str) -> bool {
    // Nearly every row is cleared by its last byte.
    matches!(line.trim_ascii_end().bytes().last(), Some(b'-' | b'+' | b'|' | b')'))
        && (is_rule(line) || is_footer(line.trim_ascii()))
}

pub(super) fn is_rule(line: &str) -> bool {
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
