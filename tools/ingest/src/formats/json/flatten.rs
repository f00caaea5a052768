//! Turns nested values into dotted columns. Parquet and ORC use it too, so the same rules apply.

use std::ops::Range;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::syntax::{descend, elements, for_each_member, push_compact, scalar};
use crate::limits::{MAX_COLUMN_NAME_BYTES, MAX_EXPLODED_VALUES};
use crate::message::quoted;
use crate::numbers::from_decimal_comma;
use crate::rows::RowsBuilder;

/// Buffers that are kept from row to row.
#[derive(Default)]
pub(in crate::formats) struct Flattener {
    path: String,
    text: String,
    /// The values found so far: each one's column, and its place in `text`.
    values: Vec<(usize, Range<usize>)>,
}

/// The array that `--explode` names.
struct Exploded<'j> {
    path: String,
    array: &'j str,
    depth: usize,
}

/// An element of a list like GA4's `event_params`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct KeyValue<'j> {
    #[serde(borrow)]
    key: &'j RawValue,
    #[serde(borrow, default)]
    value: Option<&'j RawValue>,
}

impl Flattener {
    /// Gives the latest row the members of `object`, adding rows if an array is exploded.
    pub fn put_object(&mut self, rows: &mut RowsBuilder<'_>, object: &str) {
        self.path.clear();
        let mut walk = Walk { found: self, rows, exploded: None, is_in_element: false };
        if let Err(reason) = walk.row(object) {
            rows.reject(reason);
        }
        self.text.clear();
        self.values.clear();
    }
}

struct Walk<'w, 'a, 'j> {
    found: &'w mut Flattener,
    rows: &'w mut RowsBuilder<'a>,
    exploded: Option<Exploded<'j>>,
    is_in_element: bool,
}

impl<'j> Walk<'_, '_, 'j> {
    fn row(&mut self, object: &'j str) -> Result<(), String> {
        for_each_member(object, |key, value| self.member(key, value, 1))?;
        let Some(Exploded { path, array, depth }) = self.exploded.take() else {
            self.put_values();
            return Ok(());
        };

        let elements = elements(array)?;
        if elements.len().saturating_mul(self.found.values.len() + 1) > MAX_EXPLODED_VALUES {
            return Err(format!(
                "exploding {} would make more than the limit of {MAX_EXPLODED_VALUES} values of one row",
                quoted(&path)
            ));
        }
        let Flattener { text, values, .. } = &mut *self.found;
        let put = |(column, span): (usize, Range<usize>)| {
            Some((column, self.rows.put(column, &text[span])?))
        };
        let shared: Vec<(usize, u32)> = values.drain(..).filter_map(put).collect();
        if self.rows.is_rejected() {
            return Ok(());
        }
        self.is_in_element = true;
        for (index, element) in elements.iter().enumerate() {
            if index > 0 {
                self.rows.repeat_row();
                shared.iter().for_each(|&(column, code)| self.rows.put_again(column, code));
            }
            self.found.path.clone_from(&path);
            if let Err(reason) = self.value(element.get(), depth) {
                self.rows.reject(reason);
            }
            self.put_values();
        }
        Ok(())
    }

    fn put_values(&mut self) {
        for (column, span) in self.found.values.drain(..) {
            self.rows.put(column, &self.found.text[span]);
        }
        self.found.text.clear();
    }

    fn member(&mut self, key: &str, value: &'j str, depth: usize) -> Result<(), String> {
        self.nested(key, |walk| walk.value(value, depth))
    }

    /// Runs `visit` with `key` added to the path.
    fn nested(
        &mut self,
        key: &str,
        visit: impl FnOnce(&mut Self) -> Result<(), String>,
    ) -> Result<(), String> {
        let path = &mut self.found.path;
        let len = path.len();
        if len > 0 {
            path.push('.');
        }
        path.push_str(if key.is_empty() { "_" } else { key });
        if path.len() > MAX_COLUMN_NAME_BYTES {
            return Err(format!(
                "the name {} is over the limit of {MAX_COLUMN_NAME_BYTES} bytes",
                quoted(path)
            ));
        }
        visit(self)?;
        self.found.path.truncate(len);
        Ok(())
    }

    fn value(&mut self, value: &'j str, depth: usize) -> Result<(), String> {
        match value.as_bytes().first() {
            Some(b'{') => {
                let depth = descend(depth)?;
                for_each_member(value, |key, value| self.member(key, value, depth))
            }
            Some(b'[') => self.array(value, depth),
            Some(b'-' | b'0'..=b'9') if !self.rows.settings.options.decimal_comma.is_empty() => {
                self.number(value)
            }
            _ => self.leaf(|text| scalar(value).map(|value| text.push_str(&value))),
        }
    }

    /// A column with decimal commas takes a point to part thousands, which that of JSON never does.
    fn number(&mut self, number: &str) -> Result<(), String> {
        let column = self.rows.column(&self.found.path);
        let is_misread = column.is_some_and(|it| !self.rows.is_verbatim(it))
            && from_decimal_comma(number).is_some();
        self.leaf(|text| {
            text.push_str(&if is_misread { number.replace('.', ",") } else { number.to_owned() });
            Ok(())
        })
    }

    fn array(&mut self, array: &'j str, depth: usize) -> Result<(), String> {
        let path = &self.found.path;
        if !self.is_in_element
            && self.exploded.is_none()
            && self.rows.settings.selection.explodes(path)
        {
            self.exploded = Some(Exploded { path: path.clone(), array, depth: descend(depth)? });
            return Ok(());
        }
        let Some(pairs) = key_values(array) else {
            return self.leaf(|text| push_compact(text, array, depth));
        };
        let depth = descend(descend(depth)?)?;
        pairs.iter().try_for_each(|pair| {
            let value = pair.value.map_or("null", RawValue::get);
            self.nested(&scalar(pair.key.get())?, |walk| walk.typed_value(value, depth))
        })
    }

    /// GA4 has a field for each type, such as `string_value` and `int_value`, and fills one.
    fn typed_value(&mut self, value: &'j str, depth: usize) -> Result<(), String> {
        if !value.starts_with('{') {
            return self.value(value, depth);
        }
        let (depth, mut is_filled) = (descend(depth)?, false);
        for_each_member(value, |key, value| {
            if value == "null" {
                Ok(())
            } else if !is_filled && (key.ends_with("_value") || key.ends_with("Value")) {
                is_filled = true;
                self.value(value, depth)
            } else {
                self.member(key, value, depth)
            }
        })
    }

    fn leaf(
        &mut self,
        write: impl FnOnce(&mut String) -> Result<(), String>,
    ) -> Result<(), String> {
        let Flattener { path, text, values } = &mut *self.found;
        if let Some(column) = self.rows.column(path) {
            let start = text.len();
            write(text)?;
            values.push((column, start..text.len()));
        }
        Ok(())
    }
}

/// The elements of `array`, if each is an object of just a plain key and a value.
fn key_values(array: &str) -> Option<Vec<KeyValue<'_>>> {
    let is_plain = |key: &RawValue| !key.get().starts_with(['{', '[', 'n']);
    let objects = array[1..].trim_start().starts_with('{').then_some(array)?;
    let pairs: Vec<KeyValue> = serde_json::from_str(objects).ok()?;
    // Keys alone are data, and would be lost as the names of empty columns.
    let has_values = pairs.iter().any(|pair| pair.value.is_some());
    (has_values && pairs.iter().all(|pair| is_plain(pair.key))).then_some(pairs)
}
