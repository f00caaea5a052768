//! Reading documents, so that every error names its field.
//!
//! The schema says which fields there are and which are lists. serde does the rest.

use serde::de::{self, DeserializeOwned};
use serde::{Deserialize, Deserializer};
use serde_json::{Map, Value};
use serde_path_to_error::Segment;

use super::fields::{self, Field, Kind};
use super::{Query, Scope};
use crate::text::{nearest, not_one_of};
use crate::{Error, Result};

type Object = Map<String, Value>;

impl Query {
    /// Reads a JSON document and [validates](Query::validate) it.
    pub fn from_json(document: &str) -> Result<Query> {
        let value = serde_json::from_str(document)
            .map_err(|error| Error::Query(format!("the query is not JSON: {error}")))?;
        if let Ok(Repeated(Some(name))) = serde_json::from_str(document) {
            return Err(Error::Query(format!("`{name}` is given twice; join the two with `and`")));
        }
        Query::from_value(value)
    }

    /// The query as a JSON document on one line, without the fields that are at their defaults.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a query is text, numbers and lists")
    }

    /// [`Query::from_json`], for a document that is already parsed.
    #[doc(hidden)]
    pub fn from_value(document: Value) -> Result<Query> {
        let Value::Object(mut object) = document else {
            return Err(Error::Query(
                "a query is a JSON object, like {\"kind\": \"count\"}".into(),
            ));
        };
        let kind = kind(object.remove("kind").unwrap_or_default())?;
        refuse_unknown(&object, ["kind"].into_iter().chain(kind.all_fields().map(|it| it.name)))?;
        let mut query = Query::of_kind(kind.name, take(&mut object, &kind.fields)?)?;
        // Apart from the rest, because serde loses the path to a fault in a flattened struct.
        *query.scope_mut() = take_scope(&mut object)?;
        query.validate()?;
        Ok(query)
    }
}

impl<'de> Deserialize<'de> for Query {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Query, D::Error> {
        Query::from_value(Value::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// A field in which an object has two conditions. A parser would drop the first without a word.
struct Repeated(Option<String>);

impl<'de> Deserialize<'de> for Repeated {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Repeated, D::Error> {
        from.deserialize_map(Repeated(None))
    }
}

impl<'de> de::Visitor<'de> for Repeated {
    type Value = Repeated;

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: de::MapAccess<'de>>(mut self, mut map: A) -> Result<Repeated, A::Error> {
        let mut object = Object::new();
        while let Some(name) = map.next_key::<String>()? {
            if !matches!(&*name, "where" | "audience") {
                map.next_value::<de::IgnoredAny>()?;
                continue;
            }
            let value: Value = map.next_value()?;
            if value.is_string()
                && object.insert(name.clone(), value).is_some_and(|it| it != object[&name])
            {
                self.0.get_or_insert(name);
            }
        }
        Ok(self)
    }
}

fn kind(given: Value) -> Result<&'static Kind> {
    let names = || Vec::from_iter(fields::kinds().iter().map(|kind| kind.name));
    let name = Option::<String>::deserialize(given).map_err(|it| Error::in_field("kind", it))?;
    let Some(name) = name else {
        return Err(Error::Query(format!("`kind` is missing: {}", names().join(", "))));
    };
    let kind = fields::kinds().iter().find(|kind| kind.name == name);
    kind.ok_or_else(|| Error::in_field("kind", not_one_of(&name, &names())))
}

/// Removes the fields of a [`Scope`] from `object`, and reads them.
pub fn take_scope(object: &mut Object) -> Result<Scope> {
    deserialize(take(object, fields::scope())?).map_err(|error| match error.field() {
        Some("from") => Error::Query(format!("{error}; for the latest days, set `last`, as in 7d")),
        _ => error,
    })
}

/// Reads an object that may have these fields and no others.
pub(super) fn read_object<T: DeserializeOwned>(mut object: Object, fields: &[Field]) -> Result<T> {
    refuse_unknown(&object, fields.iter().map(|field| field.name))?;
    deserialize(take(&mut object, fields)?)
}

fn refuse_unknown<'a>(object: &Object, known: impl Iterator<Item = &'a str>) -> Result<()> {
    let known = Vec::from_iter(known);
    let Some(name) = object.keys().find(|name| !known.contains(&name.as_str())) else {
        return Ok(());
    };
    let remedy = match nearest(name, known.iter().copied()) {
        _ if name == "to" && known.contains(&"before") => {
            "the range ends just before `before`, so set that to the day after the last".to_owned()
        }
        Some(known) => format!("did you mean `{known}`?"),
        None => format!("the fields are {}", known.join(", ")),
    };
    Err(Error::Query(format!("`{}` is an unknown field; {remedy}", name.escape_debug())))
}

/// Moves `fields` to an object of their own. `null` is the same as no field, and a lone item is the
/// same as a list of one.
fn take(object: &mut Object, fields: &[Field]) -> Result<Value> {
    let mut taken = Object::new();
    for Field { name, is_list, is_required, .. } in fields {
        let value = match object.remove(*name).unwrap_or_default() {
            Value::Null if *is_required => {
                return Err(Error::Query(format!("`{name}` is missing")));
            }
            Value::Null => continue,
            item if *is_list && !item.is_array() => Value::Array(vec![item]),
            value => value,
        };
        taken.insert((*name).to_owned(), value);
    }
    Ok(taken.into())
}

/// Deserializes an object. An error starts with its place, as in "`steps`, item 2".
pub fn deserialize<T: DeserializeOwned>(object: Value) -> Result<T> {
    serde_path_to_error::deserialize(object).map_err(|error| {
        let place = error.path().iter().map(|segment| match segment {
            Segment::Seq { index } => format!("item {}", index + 1),
            name => format!("`{name}`"),
        });
        Error::Query(match Vec::from_iter(place).join(", ") {
            place if place.is_empty() => error.inner().to_string(),
            place => format!("{place}: {}", error.inner()),
        })
    })
}
