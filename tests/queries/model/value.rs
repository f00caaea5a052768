//! Computed values and conditions on them, and how they are written.

use std::fmt::{self, Display};

use super::{Comparison, Expr, Literal, Operand, Period, Span, instant};

#[derive(Clone, Debug)]
pub enum Computed {
    Stored(Operand),
    Constant(Literal),
    User,
    Time,
    /// Of so many seconds.
    TimeBucket(i64),
    /// The seconds from the second time to the first.
    Elapsed(Box<[Computed; 2]>),
    /// The same in units of so many seconds, and whether it is rounded down to whole ones.
    Age(Box<[Computed; 2]>, i64, bool),
    /// The calendar days from the second time to the first.
    Days(Box<[Computed; 2]>),
    /// Reads the text of a time, for that time or for its period.
    Read(Option<Period>, Box<Computed>),
    Period(Period),
    HourOfDay,
    Weekday,
    Unary(Unary, Box<Computed>),
    Concat(Vec<Computed>),
    Coalesce(Vec<Computed>),
    Arithmetic(Box<Computed>, char, Box<Computed>),
    Case(Vec<(When, Computed)>, Option<Box<Computed>>),
    Touch {
        value: Box<Computed>,
        is_first: bool,
        window: Option<Span>,
    },
}

#[derive(Clone, Copy, Debug)]
pub enum Unary {
    Lower,
    Upper,
    /// Of the parts between slashes.
    Part(usize),
    FirstDigits,
    HideDigits,
    Param(&'static str),
    Bucket(f64),
    Round(i32),
    Abs,
}

#[derive(Clone, Debug)]
pub enum When {
    Plain(Expr),
    Test(Computed, Comparison, Literal),
    Relation(Computed, Comparison, Computed),
    IsNull(Computed),
    HasDigit(Computed),
    /// Of a value that is a time.
    At(Computed, Comparison, i64),
    Not(Box<When>),
    And(Box<When>, Box<When>),
    Or(Box<When>, Box<When>),
}

impl Display for Computed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let list = |all: &[Computed]| Vec::from_iter(all.iter().map(Self::to_string)).join(", ");
        match self {
            Computed::Stored(operand) => operand.fmt(f),
            Computed::Constant(literal) => literal.fmt(f),
            Computed::User => write!(f, "user()"),
            Computed::Time => write!(f, "time()"),
            Computed::TimeBucket(width) => write!(f, "bucket(time(), {width})"),
            Computed::Elapsed(ends) => write!(f, "({} - {})", ends[0], ends[1]),
            Computed::Age(ends, unit, false) => write!(f, "(({} - {}) / {unit})", ends[0], ends[1]),
            Computed::Age(ends, unit, true) => {
                write!(f, "bucket(({} - {}) / {unit}, 1)", ends[0], ends[1])
            }
            Computed::Days(ends) => write!(f, "days_between({}, {})", ends[1], ends[0]),
            Computed::Read(None, time) => write!(f, "time(concat({time}))"),
            Computed::Read(Some(period), time) => write!(f, "{period}(concat({time}))"),
            Computed::Period(period) => period.fmt(f),
            Computed::HourOfDay => write!(f, "hour_of_day()"),
            Computed::Weekday => write!(f, "weekday()"),
            Computed::Unary(function, it) => match function {
                Unary::Lower => write!(f, "lower({it})"),
                Unary::Upper => write!(f, "upper({it})"),
                Unary::Part(number) => write!(f, "split_part({it}, '/', {number})"),
                Unary::FirstDigits => write!(f, "regexp_extract({it}, '([0-9]+)', 1)"),
                Unary::HideDigits => write!(f, "regexp_replace({it}, '[0-9]', 'p')"),
                Unary::Param(name) => write!(f, "url_param({it}, '{name}')"),
                Unary::Bucket(width) => write!(f, "bucket({it}, {width})"),
                Unary::Round(places) => write!(f, "round({it}, {places})"),
                Unary::Abs => write!(f, "abs({it})"),
            },
            Computed::Concat(parts) => write!(f, "concat({})", list(parts)),
            Computed::Coalesce(parts) => write!(f, "coalesce({})", list(parts)),
            Computed::Arithmetic(left, operator, right) => write!(f, "({left} {operator} {right})"),
            Computed::Case(branches, otherwise) => {
                write!(f, "case")?;
                branches
                    .iter()
                    .try_for_each(|(when, then)| write!(f, " when {when} then {then}"))?;
                otherwise.iter().try_for_each(|otherwise| write!(f, " else {otherwise}"))?;
                write!(f, " end")
            }
            Computed::Touch { value, is_first, window } => {
                let window = window.map(|it| format!(", {}ns", it.0)).unwrap_or_default();
                write!(f, "{}_touch({value}{window})", if *is_first { "first" } else { "last" })
            }
        }
    }
}

impl Display for When {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        // The brackets keep a constant on the left from being a name, and a name on the right a text.
        match self {
            When::Plain(expr) => write!(f, "({expr})"),
            When::Test(value, how, literal) => write!(f, "({value}) {how} {literal}"),
            When::Relation(left, how, right) => write!(f, "({left}) {how} ({right})"),
            When::IsNull(value) => write!(f, "({value}) is null"),
            When::HasDigit(value) => write!(f, "({value}) ~ '[0-9]'"),
            When::At(value, how, time) => write!(f, "{value} {how} '{}'", instant(*time)),
            When::Not(inner) => write!(f, "not {inner}"),
            When::And(a, b) => write!(f, "({a} and {b})"),
            When::Or(a, b) => write!(f, "({a} or {b})"),
        }
    }
}
