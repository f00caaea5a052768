//! Events that may name a device, imported links, and the writes that bring them.

use super::Event;

/// An event as it was logged. Its `user` is empty if it is anonymous.
#[derive(Clone, Debug)]
pub struct Logged {
    pub event: Event,
    pub device: Option<&'static str>,
}

/// It covers `start <= t < end`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub device: String,
    pub start: i64,
    pub user: String,
    pub end: Option<i64>,
}

impl Link {
    pub fn covers(&self, time: i64) -> bool {
        self.start <= time && self.end.is_none_or(|end| time < end)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Owner {
    User(String),
    Device(&'static str),
}

#[derive(Clone, Debug)]
pub enum Write {
    Add { name: Option<&'static str>, log: Vec<Logged>, table: Vec<Link> },
    DeleteUser(&'static str),
    DeleteBatch(&'static str),
    DeleteRange { from: i64, before: i64 },
    Compact { shards: Option<u32> },
}
