//! Completing a value from its start.

use std::collections::BTreeMap;

use stepdex::{Control, delete};

use crate::support::*;

#[test]
fn every_prefix_finds_the_live_values_that_start_with_it() {
    let odd = "007 0 0.5 .5 -1 -12.5 -120 +12 12.0 12.25 12a 1x 中 中餐 tea teapot Tea";
    let values = (0..150).map(|n| (n * 7).to_string()).chain(odd.split(' ').map(String::from));
    let values: Vec<String> = values.collect();
    let with_item = |(at, event): (usize, Event)| Event {
        item: values[at * at % 997 % values.len()].clone(),
        ..event
    };
    let mut events: Vec<_> = log(1, 900, 0..3).into_iter().enumerate().map(with_item).collect();
    events.extend(values.iter().map(|it| Event { item: it.clone(), ..event("all", 0, "pay") }));
    events.push(Event { item: "teasecret".into(), ..event("user-03", DAY, "pay") });
    let store = built(&events, daily());
    delete(store.clone(), &users(&["user-03"]), plain()).unwrap();
    let (index, control) = (open(&store), Control::new());

    let mut counts: BTreeMap<&str, usize> = BTreeMap::new();
    for event in events.iter().filter(|event| event.user != "user-03") {
        *counts.entry(&event.item).or_default() += 1;
    }
    let starts = values.iter().flat_map(|it| it.char_indices().map(|(at, _)| &it[..at]));
    let prefixes = starts.chain(values.iter().map(String::as_str)).chain(["z", "teas"]);
    for prefix in std::collections::BTreeSet::from_iter(prefixes) {
        let mut found = index.complete("item", prefix, usize::MAX, &control).unwrap();
        assert!(found.is_sorted_by(|a, b| counts[&**a] >= counts[&**b]), "{prefix:?}");
        assert_eq!(
            index.complete("item", prefix, 2, &control).unwrap(),
            found[..found.len().min(2)]
        );
        found.sort();
        let wanted = counts.keys().copied().filter(|value| value.starts_with(prefix));
        assert_eq!(found, Vec::from_iter(wanted), "{prefix:?}");
    }
    assert_fails(index.complete("itme", "", 1, &control), "query", "did you mean \"item\"");
    control.cancel();
    assert_fails(index.complete("item", "", 1, &control), "cancelled", "cancelled");
}
