//! Binding: finds what each name in a value or a condition means in one index.

use super::function::{Function, Reading};
use super::names::{Aliases, Names, StoredNames};
use super::regex::Regexes;
use super::relation::Relation;
use super::times;
use super::{Expr, Operand, Operator, Recall, Test, Touch};
use crate::limits::{MAX_DEFINITION_DEPTH, MAX_EXPRESSION_BYTES, MAX_EXPRESSION_DEPTH};
use crate::time::Calendar;
use crate::{Error, Period, Result, sort};

/// The size and depth of a tree once its aliases are spelt out. What can be written has less.
const MAX_NODES: usize = MAX_EXPRESSION_BYTES;
const MAX_DEPTH: usize = 10 * MAX_EXPRESSION_DEPTH;

const MANY_EVENTS: &str = "a measure is about many events, so it belongs in `measures`, in an \
    audience or in a derived tag";

const OTHER_EVENTS: &str = "first(…), last(…), previous(…) and seconds_since(…) belong in a \
    pattern or in its `by` and `with`, and not inside each other or a touch";

/// How much deeper aliases may make a tree, which must still fit a thread's stack.
const MAX_ALIAS_DEPTH: usize = 2 * MAX_EXPRESSION_DEPTH;

/// In a bound tree every `Column` is a stored property, and `Event` is the stored name.
pub(crate) struct Binder<'a> {
    names: Names<'a>,
    regexes: &'a mut Regexes,
    /// The aliases that are being spelt out, from the outermost.
    open: Vec<&'a str>,
    is_in_event: bool,
    /// Whether a [`Recall`] may stand here.
    pub is_in_pattern: bool,
    nodes: usize,
    depth: usize,
    max_depth: usize,
}

impl<'a> Binder<'a> {
    pub fn new(names: Names<'a>, regexes: &'a mut Regexes) -> Binder<'a> {
        Binder {
            names,
            regexes,
            open: Vec::new(),
            is_in_event: false,
            is_in_pattern: false,
            nodes: 0,
            depth: 0,
            max_depth: MAX_DEPTH,
        }
    }

    pub fn condition(&mut self, expr: &Expr) -> Result<Expr> {
        self.nested(|binder| {
            let mut each = |parts: &[Expr]| -> Result<Vec<Expr>> {
                parts.iter().map(|part| binder.condition(part)).collect()
            };
            Ok(match expr {
                Expr::True => Expr::True,
                Expr::And(parts) => Expr::And(each(parts)?),
                Expr::Or(parts) => Expr::Or(each(parts)?),
                Expr::Not(inner) => binder.condition(inner)?.negated(),
                Expr::Test(operand, test) => {
                    binder.nodes += test.literals().count();
                    times::test(binder.value(operand)?, test, binder.names.calendar)?
                }
                _ => {
                    return Err(Error::Query("did(…) or matches(…) belongs in an audience".into()));
                }
            })
        })
    }

    /// Binds an audience's functions of tags, and reads the times that its measures are compared with.
    /// Whatever reads events is left for a plan of its own.
    pub fn audience(&mut self, expr: &Expr) -> Result<Expr> {
        let mut each =
            |parts: &[Expr]| parts.iter().map(|it| self.audience(it)).collect::<Result<_>>();
        Ok(match expr {
            Expr::And(parts) => Expr::And(each(parts)?),
            Expr::Or(parts) => Expr::Or(each(parts)?),
            Expr::Not(inner) => self.audience(inner)?.negated(),
            Expr::Test(value, _) if value.is_derived() && value.sole_tag().is_some() => {
                self.condition(expr)?
            }
            Expr::Test(value, test) if value.is_measure() && value.is_time() => {
                times::test(value.clone(), test, self.names.calendar)?
            }
            Expr::Test(measure, test) if measure.is_measure() => {
                let time = measure.measured_time(&mut |it| self.value(it))?;
                times::test_of_measure((measure, time), test, self.names.calendar)?
            }
            _ => expr.clone(),
        })
    }

    pub fn value(&mut self, operand: &Operand) -> Result<Operand> {
        self.nested(|binder| match operand {
            Operand::Event => binder.event(),
            Operand::Measure(_) => Err(Error::Query(MANY_EVENTS.into())),
            Operand::Column(name) => binder.name(name),
            Operand::Touch(touch) => {
                Ok(Operand::Touch(Touch { value: binder.plain(&touch.value)?, ..**touch }.into()))
            }
            Operand::Recall(recall) => binder.recall(recall),
            Operand::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| binder.value(argument));
                let arguments = arguments.collect::<Result<_>>()?;
                binder.call(function, arguments)
            }
            Operand::Truth(condition) => Ok(Operand::Truth(binder.condition(condition)?.into())),
            _ => Ok(operand.clone()),
        })
    }

    /// A value of one event, even in a pattern.
    fn plain(&mut self, operand: &Operand) -> Result<Operand> {
        let outer = std::mem::take(&mut self.is_in_pattern);
        let bound = self.value(operand);
        self.is_in_pattern = outer;
        bound
    }

    fn recall(&mut self, recall: &Recall) -> Result<Operand> {
        match recall {
            _ if !self.is_in_pattern => Err(Error::Query(OTHER_EVENTS.into())),
            Recall::SecondsSince(label) => {
                let times = vec![Operand::Time, Recall::Last(label.clone(), Operand::Time).into()];
                self.call(&Function::Arithmetic(vec![Operator::Subtract]), times)
            }
            _ => recall.map(|value| self.plain(value)).map(Operand::from),
        }
    }

    fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        (self.nodes, self.depth) = (self.nodes + 1, self.depth + 1);
        if self.nodes > MAX_NODES || self.depth > self.max_depth {
            let fault = "with its definitions spelt out, the expression is too large or too deep";
            return Err(Error::Query(fault.into()));
        }
        let bound = bind(self);
        self.depth -= 1;
        bound
    }

    fn event(&mut self) -> Result<Operand> {
        let Aliases { event, is_event_in_columns_only, .. } = self.names.aliases;
        let is_stored = self.is_in_event || *is_event_in_columns_only && self.open.is_empty();
        let Some(alias) = event.as_ref().filter(|_| !is_stored) else {
            return Ok(Operand::Event);
        };
        // A column that reads the event can be used inside the event without making a circle.
        let open = std::mem::take(&mut self.open);
        self.is_in_event = true;
        let bound = self.spelt_out(alias);
        (self.is_in_event, self.open) = (false, open);
        bound
    }

    fn name(&mut self, name: &str) -> Result<Operand> {
        let Names { stored: StoredNames { properties, event, user, time, .. }, aliases, .. } =
            self.names;
        if let Some((name, value)) = aliases.columns.get_key_value(name) {
            self.alias(name, value)
        } else if properties.contains(name) {
            Ok(Operand::Column(name.to_owned()))
        } else if name == "event" || event.as_deref() == Some(name) {
            self.event()
        } else if user.as_deref() == Some(name) {
            Ok(Operand::User)
        } else if time.as_deref() == Some(name) {
            Ok(Operand::Time)
        } else {
            self.inexact_name(name)
        }
    }

    fn alias(&mut self, name: &'a str, value: &Operand) -> Result<Operand> {
        if let Some(start) = self.open.iter().position(|open| *open == name) {
            let circle = self.open[start..].join(" → ");
            return Err(Error::Query(format!(
                "columns are defined in a circle: {circle} → {name}"
            )));
        }
        if self.open.len() == MAX_DEFINITION_DEPTH {
            let fault = format!("columns use columns more than {MAX_DEFINITION_DEPTH} deep");
            return Err(Error::Query(fault));
        }
        self.open.push(name);
        let bound = self.spelt_out(value);
        self.open.pop();
        bound
    }

    fn spelt_out(&mut self, alias: &Operand) -> Result<Operand> {
        let outer = self.max_depth;
        self.max_depth = outer.min(self.depth + MAX_ALIAS_DEPTH);
        let bound = self.plain(alias);
        self.max_depth = outer;
        bound
    }

    /// For a name that no column has. Every meaning here gives way to a column.
    fn inexact_name(&mut self, name: &str) -> Result<Operand> {
        let lower = name.to_lowercase();
        let mut alike = Vec::from_iter(self.names.in_any_case(&lower));
        sort::by(&mut alike, Ord::cmp);
        alike.dedup();
        match alike[..] {
            [] => {}
            [only] => return self.name(only),
            [first, second, ..] => {
                return Err(Error::Query(format!(
                    "there is no column {name:?}; did you mean {first:?} or {second:?}?"
                )));
            }
        }
        if let Ok(period) = lower.parse() {
            return Ok(Operand::Period(period));
        }
        // A `sum`, or a key such as `price * quantity`, could have been a column's name.
        let is_call = name.split_whitespace().any(|word| word.find('(').is_some_and(|at| at > 0));
        match Operand::parse(name) {
            Ok(Operand::Constant(_) | Operand::Tag(_)) => Err(self.names.unknown(name)),
            Ok(Operand::Column(same)) if same == name => Err(self.names.unknown(name)),
            Ok(value) => self.plain(&value),
            Err(error) if is_call || lower.starts_with("case when ") => Err(error),
            Err(_) => Err(self.names.unknown(name)),
        }
    }

    fn call(&mut self, function: &Function, mut arguments: Vec<Operand>) -> Result<Operand> {
        let calendar = self.names.calendar;
        let function = match function {
            &Function::Clock(reading, _) => {
                if arguments[0] == Operand::Time && reading != Reading::EpochSeconds {
                    arguments[0] = Operand::Period(match reading {
                        Reading::Time => return Ok(Operand::Time),
                        Reading::Start(period) => return Ok(Operand::Period(period)),
                        Reading::HourOfDay => Period::Hour,
                        _ => Period::Day,
                    });
                }
                // A touched time would be written out for each user, and a period only once.
                if let (Reading::Start(period), Operand::Touch(touch)) = (reading, &arguments[0])
                    && touch.value == Operand::Time
                {
                    return Ok(Operand::Touch(
                        Touch { value: Operand::Period(period), ..**touch }.into(),
                    ));
                }
                Function::Clock(reading, calendar.clone())
            }
            Function::Switch(_) if arguments[0].is_time() => {
                return self.of_time(&Operand::Call(function.clone(), arguments));
            }
            Function::Is(_) if arguments.iter().any(Operand::is_time) => {
                arguments = arguments.into_iter().map(|it| it.in_seconds(calendar)).collect();
                function.clone()
            }
            Function::Is(_) if arguments.iter().any(Operand::is_moved_time) => {
                let number =
                    |it: Operand| if it.is_number() { it } else { it.in_seconds(calendar) };
                arguments = arguments.into_iter().map(number).collect();
                function.clone()
            }
            _ if function.is_arithmetic() => {
                let number = |it: Operand| if it.is_time() { it.in_seconds(calendar) } else { it };
                arguments = arguments.into_iter().map(number).collect();
                function.clone()
            }
            _ => function.compiled(self.regexes)?,
        };
        Ok(Operand::Call(function, arguments))
    }

    /// Gives each branch of a bound `case time when …` a condition, since only those read a literal as
    /// a time.
    fn of_time(&mut self, switch: &Operand) -> Result<Operand> {
        let [time, rest @ .., otherwise] = &switch.parts()[..] else { return Ok(switch.clone()) };
        let (size, mut branches) = (time.nodes().len(), Vec::new());
        for (position, &[when, then]) in rest.as_chunks().0.iter().enumerate() {
            self.nodes += size;
            let condition = self.nested(|binder| match switch.literal_of_branch(position) {
                Some(literal) => {
                    times::test((*time).clone(), &Test::In(vec![literal]), binder.names.calendar)
                }
                None => {
                    let sides =
                        [*time, when].map(|it| it.clone().in_seconds(binder.names.calendar));
                    Ok(Relation::Among.test(sides))
                }
            });
            branches.push((condition?, then.clone()));
        }
        Ok(Operand::case(branches, (*otherwise).clone()))
    }
}

impl Operand {
    /// What it is once 0 is added, which for a time is its epoch seconds.
    pub fn in_arithmetic(self) -> Operand {
        Operand::Call(Function::Arithmetic(vec![Operator::Add]), vec![self, Operand::text("0")])
    }

    pub fn quotient(sides: [Operand; 2]) -> Operand {
        Operand::Call(Function::Arithmetic(vec![Operator::Divide]), sides.into())
    }

    /// Whether it is a bound time with some constant seconds added or taken away.
    fn is_moved_time(&self) -> bool {
        let Some((operators, [time, seconds @ ..])) = self.terms() else { return false };
        matches!(time, Operand::Call(Function::Clock(Reading::EpochSeconds, _), _))
            && operators.iter().all(|it| matches!(it, Operator::Add | Operator::Subtract))
            && seconds
                .iter()
                .flat_map(Operand::nodes)
                .all(|it| it.is_arithmetic() || it.constant().is_some())
    }

    pub(super) fn in_seconds(self, calendar: &Calendar) -> Operand {
        let time = match self {
            // It need not be written out only to be read again.
            Operand::Call(Function::Clock(Reading::Time, _), text) => text,
            time => vec![time],
        };
        Operand::Call(Function::Clock(Reading::EpochSeconds, calendar.clone()), time)
    }
}
