//! Paths as a tree, and transitions as a table.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::io::{self, Write};

use stepdex::{PathCount, Paths, Transition};

use super::grid::label;
use super::number::{count, or_dash, percentage};
use super::{Bar, Grid, Text, footnote};
use crate::output::Output;

#[derive(Default)]
struct Node<'a> {
    /// Unknown if `top` kept a longer path but not this one.
    users: Option<u64>,
    ended: Option<u64>,
    children: BTreeMap<Option<&'a str>, Node<'a>>,
}

struct Line {
    text: String,
    users: Option<u64>,
    ended: Option<u64>,
    parent_users: Option<u64>,
}

pub fn tree(out: &mut Output, query: &Paths, paths: &[PathCount]) -> io::Result<()> {
    if paths.is_empty() {
        return writeln!(out, "No user has such an event.");
    }
    let mut root = Node::default();
    for PathCount { path, users, ended, .. } in paths {
        let mut names: Vec<_> = path.iter().map(Option::as_deref).collect();
        if query.end.is_some() {
            names.reverse();
        }
        let node =
            names.into_iter().fold(&mut root, |at, name| at.children.entry(name).or_default());
        (node.users, node.ended) = (Some(*users), Some(*ended));
    }
    let mut lines = Vec::new();
    root.draw(None, &mut lines);

    let stopped = if query.end.is_some() { "began here" } else { "ended here" };
    let mut grid = Grid::new(["path", "users", "of parent", stopped]);
    for Line { text, users, ended, parent_users } in &lines {
        let share = users.zip(*parent_users).map(|(part, whole)| part as f64 / whole as f64);
        let share = Text::right(share.map(percentage).unwrap_or_default());
        grid.push([Text::left(text), or_dash(*users, count), share, or_dash(*ended, count)]);
    }
    let most = paths.iter().map(|path| path.users).max().unwrap_or(0);
    grid.add_bars(out, lines.iter().map(|line| Bar::share(line.users.unwrap_or(0), most)));
    grid.write(out)?;
    if lines.iter().any(|line| line.users.is_none()) {
        footnote(out, "- Not among the top paths of its length, but leads to one that is.")?;
    }
    Ok(())
}

impl Node<'_> {
    /// Adds a line for every descendant. The root's children have no `indent` and no branches.
    fn draw(&self, indent: Option<&str>, lines: &mut Vec<Line>) {
        let mut children: Vec<_> = self.children.iter().collect();
        children.sort_by_key(|(_, child)| Reverse(child.users));
        for (at, (name, child)) in children.iter().enumerate() {
            let (branch, below) = match indent {
                None => ("", ""),
                Some(_) if at + 1 == children.len() => ("└─ ", "   "),
                Some(_) => ("├─ ", "│  "),
            };
            let indent = indent.unwrap_or("");
            let text = format!("{indent}{branch}{}", label(**name));
            lines.push(Line {
                text,
                users: child.users,
                ended: child.ended,
                parent_users: self.users,
            });
            child.draw(Some(&format!("{indent}{below}")), lines);
        }
    }
}

/// Whole paths from a start to an end, the most used first.
pub fn routes(out: &mut Output, paths: &[PathCount]) -> io::Result<()> {
    let mut paths = Vec::from_iter(paths);
    paths.sort_by_key(|path| Reverse(path.users));
    let Some(most) = paths.first().map(|path| path.users) else {
        return writeln!(out, "No user gets there within --depth events.");
    };
    let mut grid = Grid::new(["path", "users", "ended here"]);
    for PathCount { path, users, ended, .. } in &paths {
        let names = Vec::from_iter(path.iter().map(|name| label(name.as_deref())));
        grid.push([Text::left(names.join(" → ")), count(*users), count(*ended)]);
    }
    grid.add_bars(out, paths.iter().map(|path| Bar::share(path.users, most)));
    grid.write(out)
}

pub fn transitions(out: &mut Output, transitions: &[Transition]) -> io::Result<()> {
    if transitions.is_empty() {
        return writeln!(out, "No event follows another.");
    }
    let mut grid = Grid::new(["from", "to", "events", "users"]);
    for it in transitions {
        let [from, to] = [&it.from, &it.to].map(|node| Text::value(node.as_deref()));
        grid.push([from, to, count(it.events), count(it.users)]);
    }
    let most = transitions.iter().map(|it| it.events).max().unwrap_or(0);
    grid.add_bars(out, transitions.iter().map(|it| Bar::share(it.events, most)));
    grid.write(out)
}
