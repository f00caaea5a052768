//! One call of a table function, from its arguments to something that can be scanned.

use std::io;
use std::sync::Arc;

use bytesize::ByteSize;
use rayon::{ThreadPool, ThreadPoolBuilder};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};
use stepdex::{Duration, Error, Index, Query, Result, host};

use crate::answer::{Figures, List, Warnings};
use crate::chunk::Column;
use crate::events::Events;
use crate::functions::{Function, Rows};
use crate::scan::{Scan, Source};

/// A call's arguments by name, in the form that a query document gives them.
#[derive(Clone)]
pub struct Arguments(pub Map<String, Value>);

impl Arguments {
    /// Removes an argument. NULL is the same as none.
    pub fn take<T: DeserializeOwned>(&mut self, name: &str) -> Result<Option<T>> {
        let value = self.0.remove(name).unwrap_or_default();
        serde_json::from_value(value).map_err(|error| Error::in_field(name, error))
    }

    fn require<T: DeserializeOwned>(&mut self, name: &str) -> Result<T> {
        self.take(name)?.ok_or_else(|| Error::Query(format!("`{name}` is NULL")))
    }

    /// A number of bytes, or text such as `2GiB`.
    fn take_size(&mut self, name: &str) -> Result<Option<u64>> {
        let text = match self.take(name)? {
            None => return Ok(None),
            Some(Value::String(text)) => text,
            Some(number) => number.to_string(),
        };
        let size = text.parse::<ByteSize>().map_err(|why| Error::in_field(name, why));
        Ok(Some(size?.as_u64()))
    }

    fn into_query(mut self, rows: Rows) -> Result<Query> {
        match rows {
            Rows::Kind(kind) => self.0.insert("kind".into(), kind.into()),
            Rows::Users => {
                self.0.insert("list".into(), true.into());
                return self.into_query(Rows::Kind("audience"));
            }
            _ => match self.require("document")? {
                Value::String(text) => return Query::from_json(&text),
                fields => return Query::from_value(fields),
            },
        };
        Query::from_value(self.0.into())
    }
}

pub struct Call {
    function: &'static Function,
    arguments: Arguments,
    threads: usize,
    timeout: Option<Duration>,
    max_memory: Option<u64>,
    index: Index,
    source: Arc<dyn Source>,
}

impl Call {
    pub fn bind(function: &'static Function, arguments: Arguments, threads: usize) -> Result<Call> {
        let (rows, mut rest) = (function.rows, arguments.clone());
        if let Some(name) = function.positional {
            // Left to the query document, a NULL `expr` would choose everyone.
            arguments.clone().require::<Value>(name)?;
        }
        let index = Index::open(rest.require::<String>("path")?)?;
        let (timeout, max_memory) = (rest.take("timeout")?, rest.take_size("max_memory")?);
        // Statements that read events have never failed for a warning, and must not start to.
        let is_strict = rest.take("strict")?.unwrap_or(!matches!(rows, Rows::Events));
        let warnings = if is_strict { Warnings::Fail } else { Warnings::Ignore };
        let source = pool(threads)?.install(|| -> Result<Arc<dyn Source>> {
            let control = host::control(timeout, max_memory);
            if let Rows::Events = rows {
                return Ok(Arc::new(Events::new(&index, rest, &control, warnings)?));
            }
            let query = rest.into_query(rows)?;
            Ok(match rows {
                Rows::Json => Arc::new(Figures::json(&index.query_with(&query, &control)?)),
                _ if query.is_list() => Arc::new(List::new(&index, query, &control, warnings)?),
                _ => Arc::new(Figures::table(&index.query_with(&query, &control)?, warnings)?),
            })
        })?;
        Ok(Call { function, arguments, threads, timeout, max_memory, index, source })
    }

    pub fn columns(&self) -> &[Column] {
        self.source.columns()
    }

    pub fn row_count(&self) -> Option<usize> {
        self.source.row_count()
    }

    /// Starts on the rows, with the columns that `projection` numbers.
    pub fn scan(&self, projection: Vec<usize>) -> Result<Scan> {
        // A prepared statement is bound once, and may run again after a write.
        let source = if self.index.is_current()? {
            Arc::clone(&self.source)
        } else {
            Call::bind(self.function, self.arguments.clone(), self.threads)?.source
        };
        if source.columns() != self.columns() {
            let why = "a write to the index has changed the columns; prepare the statement again";
            return Err(Error::Conflict(why.into()));
        }
        let control = host::control(self.timeout, self.max_memory);
        Ok(Scan::start(source, projection, &pool(self.threads)?, control))
    }
}

/// Each call has its own, since a scan holds a thread while it waits for DuckDB.
fn pool(threads: usize) -> Result<ThreadPool> {
    let pool = ThreadPoolBuilder::new().num_threads(threads).build();
    pool.map_err(|error| Error::io("starting threads", io::Error::other(error)))
}
