//! The table functions. Their parameters are the fields of the query document.

use std::sync::LazyLock;

use stepdex::fields::{self, Field, Kind};

/// What a function returns.
#[derive(Clone, Copy)]
pub enum Rows {
    /// The flat table of this kind of query.
    Kind(&'static str),
    /// The members of an audience.
    Users,
    /// The flat table of a whole document.
    Document,
    /// The JSON result of a whole document.
    Json,
    /// Events.
    Events,
}

pub struct Function {
    pub name: String,
    pub rows: Rows,
    /// The parameter after the path, if there is one.
    pub positional: Option<&'static str>,
    pub named: Vec<&'static str>,
}

/// A function for each kind of query, and four others.
pub static FUNCTIONS: LazyLock<Vec<Function>> = LazyLock::new(|| {
    let scope = || fields::scope().iter().map(|field| field.name);
    let users = scope().chain(["with", "strict"]);
    let events = scope().chain(["users", "sessions", "gap", "entry", "strict"]);
    let others = [
        Function::new("users", Rows::Users, Some("expr"), users),
        Function::new("query", Rows::Document, Some("document"), ["strict"]),
        Function::new("json", Rows::Json, Some("document"), []),
        Function::new("events", Rows::Events, None, events),
    ];
    fields::kinds().iter().map(Function::of_kind).chain(others).collect()
});

impl Function {
    fn new(
        name: &str,
        rows: Rows,
        positional: Option<&'static str>,
        named: impl IntoIterator<Item = &'static str>,
    ) -> Function {
        let named = named.into_iter().chain(["timeout", "max_memory"]).collect();
        Function { name: format!("stepdex_{name}"), rows, positional, named }
    }

    fn of_kind(kind: &Kind) -> Function {
        let (positional, named): (Vec<&Field>, Vec<&Field>) =
            kind.all_fields().partition(|field| field.is_positional);
        let named = named.iter().map(|field| field.name).chain(["strict"]);
        Function::new(kind.name, Rows::Kind(kind.name), positional.first().map(|it| it.name), named)
    }
}
