//! Reads JSON one level at a time, so that numbers keep their text and nothing is allocated.

use std::borrow::Cow;
use std::fmt;

use serde::Deserialize;
use serde::de::{self, Deserializer as _, MapAccess, Visitor};
use serde_json::value::RawValue;

use crate::limits::MAX_NESTING;

/// A JSON string, borrowed unless it has escapes.
#[derive(Deserialize)]
struct Text<'a>(#[serde(borrow)] Cow<'a, str>);

/// Calls `visit` with each key of `object` and the JSON text of its value.
pub(crate) fn for_each_member<'j>(
    object: &'j str,
    visit: impl FnMut(&str, &'j str) -> Result<(), String>,
) -> Result<(), String> {
    let mut members = Members { visit, refusal: None };
    let mut parser = serde_json::Deserializer::from_str(object);
    let parsed = parser.deserialize_map(&mut members).and_then(|()| parser.end());
    parsed.map_err(|error| members.refusal.unwrap_or_else(|| invalid(&error, object)))
}

struct Members<F> {
    visit: F,
    refusal: Option<String>,
}

impl<'j, F: FnMut(&str, &'j str) -> Result<(), String>> Visitor<'j> for &mut Members<F> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'j>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some((Text(key), value)) = map.next_entry::<Text<'j>, &'j RawValue>()? {
            if let Err(refusal) = (self.visit)(&key, value.get()) {
                self.refusal = Some(refusal);
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}

pub(super) fn elements(array: &str) -> Result<Vec<&RawValue>, String> {
    serde_json::from_str(array).map_err(|error| invalid(&error, array))
}

/// The text of a string, number or boolean, and none for `null`.
#[inline]
pub(crate) fn scalar(value: &str) -> Result<Cow<'_, str>, String> {
    match value.as_bytes() {
        b"null" => Ok("".into()),
        [b'"', inner @ .., b'"'] if !inner.contains(&b'\\') => Ok(value[1..value.len() - 1].into()),
        [b'"', ..] => serde_json::from_str(value)
            .map(|Text(text)| text)
            .map_err(|error| invalid(&error, value)),
        _ => Ok(value.into()),
    }
}

/// Appends valid JSON, found at `depth`, without the spaces between its tokens.
pub(super) fn push_compact(out: &mut String, json: &str, mut depth: usize) -> Result<(), String> {
    let (mut in_string, mut is_escaped) = (false, false);
    for c in json.chars() {
        match c {
            _ if is_escaped => is_escaped = false,
            '\\' => is_escaped = true,
            '"' => in_string = !in_string,
            _ if in_string => {}
            '[' | '{' => depth = descend(depth)?,
            ']' | '}' => depth -= 1,
            _ if c.is_ascii_whitespace() => continue,
            _ => {}
        }
        out.push(c);
    }
    Ok(())
}

pub(super) fn descend(depth: usize) -> Result<usize, String> {
    if depth < MAX_NESTING {
        Ok(depth + 1)
    } else {
        Err(format!("the row is nested deeper than the limit of {MAX_NESTING} levels"))
    }
}

fn invalid(error: &serde_json::Error, json: &str) -> String {
    if error.is_data() {
        return "the row is not a JSON object".into();
    }
    let fault = error.to_string().replace(" at line 1 column ", " at column ");
    let rest = json.get(error.column().saturating_sub(1)..).unwrap_or_default();
    // Python writes these unless it is told not to.
    match ["NaN", "Infinity"].into_iter().find(|word| rest.starts_with(word)) {
        Some(word) => {
            format!("the line is not valid JSON, which has no {word}; write null instead")
        }
        // JavaScript writes one where text was cut in the middle of an emoji.
        None if fault.contains("surrogate") || fault.contains("end of hex escape") => {
            "the line is not valid JSON: it has half of a character, such as \\ud83d alone".into()
        }
        None => format!("the line is not valid JSON: {fault}"),
    }
}
