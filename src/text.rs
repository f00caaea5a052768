//! What the types that are written as text have in common.

use std::borrow::Cow;

use crate::Error;

/// The name that `wanted` most likely misspells, if any comes close.
pub(crate) fn nearest<'a>(
    wanted: &str,
    names: impl IntoIterator<Item = &'a str>,
) -> Option<&'a str> {
    // Comparing is quadratic, and a name's start is enough to recognize it by.
    let folded = |name: &str| name.chars().take(64).collect::<String>().to_lowercase();
    let wanted = folded(wanted);
    // Jaro-Winkler sees no likeness in `ulr` and `url`.
    let likeness = |name: String| match (wanted.as_bytes(), name.as_bytes()) {
        ([a, b, c], [x, y, z]) if (a, b, c) == (x, z, y) || (a, b, c) == (y, x, z) => {
            strsim::jaro_winkler(&wanted, &name).max(0.8)
        }
        _ => strsim::jaro_winkler(&wanted, &name),
    };
    names
        .into_iter()
        .map(|name| (likeness(folded(name)), name))
        .filter(|&(likeness, _)| likeness > 0.75)
        .max_by(|a, b| a.0.total_cmp(&b.0).then_with(|| b.1.cmp(a.1)))
        .map(|(_, name)| name)
}

/// A text as an expression has it.
pub(crate) fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', "''"))
}

pub(crate) fn not_one_of(text: &str, words: &[&str]) -> Error {
    Error::Query(format!("{text:?} is not one of {}", words.join(", ")))
}

/// A count as a sentence has it, such as `12,000`.
pub(crate) fn thousands(count: u64) -> String {
    match count {
        0..1000 => count.to_string(),
        _ => format!("{},{:03}", thousands(count / 1000), count % 1000),
    }
}

/// Whether a spreadsheet might run `text`. A signed number is safe, and guarding would spoil it.
pub fn may_be_formula(text: &str) -> bool {
    let is_number = || text.parse::<f64>().is_ok_and(f64::is_finite);
    let starts = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];
    text.starts_with(['\t', '\r', '\n']) || (text.trim_start().starts_with(starts) && !is_number())
}

/// `text`, with a `'` in front if a spreadsheet might run it.
#[doc(hidden)]
pub fn guard_formula(text: Cow<'_, str>) -> Cow<'_, str> {
    if may_be_formula(&text) { format!("'{text}").into() } else { text }
}

/// Implements serde's traits through `Display` and `FromStr`.
macro_rules! serde_as_text {
    ($name:ty) => {
        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.collect_str(self)
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let text = <String as serde::Deserialize>::deserialize(from)?;
                text.parse().map_err(serde::de::Error::custom)
            }
        }
    };
}

/// Defines an option whose values are words, so that flags and documents share one spelling.
macro_rules! words {
    ($(#[$doc:meta])* pub enum $name:ident {
        $($(#[$attribute:meta])* $variant:ident = $word:literal,)+
    }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name {
            $($(#[$attribute])* $variant,)+
        }

        impl $name {
            /// Every value, as it is written.
            pub const WORDS: &[&str] = &[$($word),+];

            pub(crate) fn as_str(self) -> &'static str {
                match self {
                    $($name::$variant => $word,)+
                }
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.write_str(self.as_str())
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::Error;

            fn from_str(text: &str) -> $crate::Result<$name> {
                match text {
                    $($word => Ok($name::$variant),)+
                    _ => Err($crate::text::not_one_of(text, $name::WORDS)),
                }
            }
        }

        #[cfg(test)]
        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({"type": "string", "enum": $name::WORDS})
            }
        }

        $crate::text::serde_as_text!($name);
    };
}

pub(crate) use {serde_as_text, words};
