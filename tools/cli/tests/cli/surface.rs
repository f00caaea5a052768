//! Flags and JSON fields are promised for good. Add lines to their lists, and never take one away.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::sandbox::Sandbox;

/// Each unindented line of a list, with the words that are indented below it.
fn entries(list: &str) -> Vec<(&str, BTreeSet<String>)> {
    let mut entries: Vec<(&str, BTreeSet<String>)> = Vec::new();
    for line in list.lines() {
        match entries.last_mut().filter(|_| line.starts_with(' ')) {
            Some((_, words)) => words.extend(line.split_whitespace().map(str::to_owned)),
            None => entries.push((line, BTreeSet::new())),
        }
    }
    entries
}

#[test]
fn every_command_keeps_its_flags() {
    let sandbox = Sandbox::new();
    for (command, promised) in entries(include_str!("surface/flags.txt")) {
        let help = sandbox.ok(&format!("{command} --help"));
        // A flag's description is indented further than the flag.
        let lines = help.lines().filter(|line| !line.starts_with("       "));
        let lines = lines.filter(|line| line.trim_start().starts_with('-'));
        let words =
            lines.flat_map(|line| line.split([' ', ',']).filter(|it| !it.is_empty()).take(2));
        let flags = words.filter(|word| word.starts_with('-')).map(str::to_owned);
        assert_eq!(BTreeSet::from_iter(flags), promised, "{command}");
    }
}

fn fields(prefix: &str, value: &Value) -> Vec<String> {
    match value {
        Value::Array(items) => items.iter().flat_map(|item| fields(prefix, item)).collect(),
        Value::Object(object) => (object.iter())
            .flat_map(|(name, value)| {
                let path = format!("{prefix}{name}");
                fields(&format!("{path}."), value).into_iter().chain([path])
            })
            .collect(),
        _ => Vec::new(),
    }
}

#[test]
fn every_result_keeps_its_fields() {
    let sandbox = Sandbox::new();
    sandbox.write("tags.csv", "user,tier\nann,gold\n");
    for (line, promised) in entries(include_str!("surface/fields.txt")) {
        assert_eq!(BTreeSet::from_iter(fields("", &sandbox.json(line))), promised, "{line}");
    }
}
