//! Texts that stand for no value.

/// What databases and their clients write for a null.
pub(crate) const NULLS: [&str; 7] = ["\\N", "\\\\N", "NULL", "[NULL]", "(null)", "<null>", "ᴺᵁᴸᴸ"];

/// R's missing value, which is also Namibia and North America.
pub(crate) const NA: &str = "NA";

const PLACEHOLDERS: [&str; 15] = [
    "na",
    "n/a",
    "#n/a",
    "<na>",
    "<nil>",
    "[object Object]",
    "nan",
    "nil",
    "none",
    "undefined",
    "unknown",
    "anonymous",
    "(not set)",
    "-",
    "00000000-0000-0000-0000-000000000000",
];

/// Whether an id is a word for none.
pub(crate) fn is_placeholder(id: &str) -> bool {
    id.trim().is_empty() || PLACEHOLDERS.iter().chain(&NULLS).any(|it| it.eq_ignore_ascii_case(id))
}
