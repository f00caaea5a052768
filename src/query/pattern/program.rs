//! A pattern as an automaton, by Thompson's construction.

use crate::expr::{Part, Pattern, Repeat};
use crate::sort;

/// What a match must do after the event that it has just taken.
///
/// States are made from the pattern's end backwards, so each leads to lesser ones, but for the
/// [`Program::loops`].
#[derive(Clone, Copy, Debug)]
pub(super) enum State {
    Accept,
    /// Take an event.
    Event {
        atom: usize,
        next: usize,
    },
    /// Take any number of events.
    Run {
        atom: usize,
        next: usize,
        is_greedy: bool,
    },
    Choice {
        preferred: usize,
        other: usize,
    },
    /// `^`, which holds only before a match's first event.
    Start {
        next: usize,
    },
    /// `$`.
    End {
        next: usize,
    },
}

pub(super) const ACCEPT: usize = 0;

/// A way to take a match's first event.
#[derive(Clone, Copy, Debug)]
pub(super) struct Entry {
    pub atom: usize,
    pub next: usize,
    /// Whether it passes a `^`.
    pub is_anchored: bool,
}

pub(super) struct Program {
    pub states: Vec<State>,
    /// In order of preference.
    pub entries: Vec<Entry>,
    /// The choices that lead back into a repeated group, rising.
    pub loops: Vec<usize>,
}

impl Program {
    pub fn new(pattern: &Pattern) -> Program {
        let mut program =
            Program { states: vec![State::Accept], entries: Vec::new(), loops: Vec::new() };
        let first = program.compile(&pattern.root, ACCEPT);
        program.enter(first);
        program
    }

    fn add(&mut self, state: State) -> usize {
        self.states.push(state);
        self.states.len() - 1
    }

    /// Returns the state from which `part` is matched, on the way to `next`.
    fn compile(&mut self, part: &Part, next: usize) -> usize {
        match part {
            &Part::Event(atom) => self.add(State::Event { atom, next }),
            Part::Start => self.add(State::Start { next }),
            Part::End => self.add(State::End { next }),
            Part::Sequence(parts) => parts.iter().rfold(next, |next, it| self.compile(it, next)),
            Part::Either(parts) => {
                let firsts = Vec::from_iter(parts.iter().map(|it| self.compile(it, next)));
                let either = |other, preferred| self.add(State::Choice { preferred, other });
                firsts.into_iter().rev().reduce(either).expect("there are alternatives")
            }
            Part::Repeat(part, repeat) => self.repeat(part, *repeat, next),
        }
    }

    fn repeat(
        &mut self,
        part: &Part,
        Repeat { min, max, is_greedy }: Repeat,
        next: usize,
    ) -> usize {
        let choice = |more| match is_greedy {
            true => State::Choice { preferred: more, other: next },
            false => State::Choice { preferred: next, other: more },
        };
        let (rest, required) = match (max, part) {
            (Some(max), _) => {
                let optional = |rest, _| {
                    let more = self.compile(part, rest);
                    self.add(choice(more))
                };
                ((min..max).fold(next, optional), min)
            }
            (None, &Part::Event(atom)) => (self.add(State::Run { atom, next, is_greedy }), min),
            (None, _) => {
                let again = self.add(choice(next));
                self.loops.push(again);
                let body = self.compile(part, again);
                self.states[again] = choice(body);
                if min == 0 { (again, 0) } else { (body, min - 1) }
            }
        };
        (0..required).fold(rest, |rest, _| self.compile(part, rest))
    }

    /// Finds the entries: the events that can be taken from `first` with none before them.
    fn enter(&mut self, first: usize) {
        enum Task {
            Visit(usize, bool),
            Add(Entry),
        }
        let mut seen = vec![[false; 2]; self.states.len()];
        let mut tasks = vec![Task::Visit(first, false)];
        while let Some(task) = tasks.pop() {
            let (state, is_anchored) = match task {
                Task::Visit(state, is_anchored) => (state, is_anchored),
                Task::Add(entry) => {
                    self.entries.push(entry);
                    continue;
                }
            };
            if std::mem::replace(&mut seen[state][usize::from(is_anchored)], true) {
                continue;
            }
            let visit = |state| Task::Visit(state, is_anchored);
            let take = |atom, next| Task::Add(Entry { atom, next, is_anchored });
            // The preferred task goes on top.
            match self.states[state] {
                State::Accept | State::End { .. } => {}
                State::Event { atom, next } => tasks.push(take(atom, next)),
                State::Run { atom, next, is_greedy: true } => {
                    tasks.extend([visit(next), take(atom, state)]);
                }
                State::Run { atom, next, .. } => tasks.extend([take(atom, state), visit(next)]),
                State::Choice { preferred, other } => {
                    tasks.extend([visit(other), visit(preferred)]);
                }
                State::Start { next } => tasks.push(Task::Visit(next, true)),
            }
        }
    }

    /// Each way to take an event: its atom, and the state that follows.
    pub fn steps(&self) -> impl Iterator<Item = (usize, usize)> {
        self.states.iter().enumerate().filter_map(|(own, state)| match *state {
            State::Event { atom, next } => Some((atom, next)),
            State::Run { atom, .. } => Some((atom, own)),
            _ => None,
        })
    }

    /// The atoms that a match can end with, each with whether it then needs a `$`.
    pub fn last_atoms(&self) -> Vec<(usize, bool)> {
        let mut endings: Vec<Option<bool>> = Vec::with_capacity(self.states.len());
        for state in &self.states {
            // A state that is not there yet is a loop's body, which takes an event.
            let of = |state: usize| endings.get(state).copied().flatten();
            endings.push(match *state {
                State::Accept => Some(false),
                State::Event { .. } | State::Start { .. } => None,
                State::Run { next, .. } => of(next),
                State::Choice { preferred, other } => {
                    of(preferred).into_iter().chain(of(other)).min()
                }
                State::End { next } => of(next).map(|_| true),
            });
        }
        let mut atoms = Vec::from_iter(self.steps().filter_map(|it| Some((it.0, endings[it.1]?))));
        sort::by(&mut atoms, Ord::cmp);
        atoms.dedup_by_key(|it| it.0);
        atoms
    }

    pub fn has_anchors(&self) -> bool {
        self.states.iter().any(|state| matches!(state, State::Start { .. } | State::End { .. }))
    }
}
