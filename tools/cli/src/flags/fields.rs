//! A flag for each field of a query document, made from the library's schema.

use std::marker::PhantomData;
use std::str::FromStr;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Arg, ArgAction, ArgMatches, Args, Command, FromArgMatches};
use serde_json::{Map, Number, Value, json};
use stepdex::fields::{self, Field, Kind, Type};
use stepdex::{Duration, Expression, KeySpec, Measure, Moment, Query, Scope, Zone};

use super::query::TERMINAL_TOP;
use crate::failure::{Failure, Result};

/// Some of a document's fields.
pub trait FieldSet {
    fn fields() -> impl Iterator<Item = &'static Field>;
}

/// A kind of query has its own fields.
impl<K: Default + Into<Query>> FieldSet for K {
    fn fields() -> impl Iterator<Item = &'static Field> {
        Kind::of(&K::default().into()).fields.iter()
    }
}

/// The fields of a [`Scope`]. `--tz` and `--raw` are left to the source, since commands that have no
/// scope take them too.
pub enum Scoped {}

impl FieldSet for Scoped {
    fn fields() -> impl Iterator<Item = &'static Field> {
        fields::scope().iter().filter(|field| !matches!(field.name, "tz" | "raw"))
    }
}

/// The flags of a set of fields.
pub struct FieldFlags<S> {
    matches: ArgMatches,
    set: PhantomData<S>,
}

impl<S: FieldSet> FieldFlags<S> {
    /// The flags' values, as a JSON document has them.
    pub fn document(&self) -> Result<Map<String, Value>> {
        let mut document = Map::new();
        for field in S::fields() {
            let Some(given) = self.matches.get_many::<Value>(field.name) else { continue };
            let mut items = Vec::from_iter(given.cloned());
            for option in item_options(field) {
                set_item_option(field, option, &mut items, &self.matches)?;
            }
            let value = if field.is_list { items.into() } else { items.remove(0) };
            document.insert(field.name.to_owned(), value);
        }
        Ok(document)
    }
}

impl FieldFlags<Scoped> {
    pub fn scope(&self, tz: Option<Zone>) -> Result<Scope> {
        let mut scope = fields::take_scope(&mut self.document()?)?;
        scope.tz = tz;
        Ok(scope)
    }
}

impl<S: FieldSet> Args for FieldFlags<S> {
    fn augment_args(command: Command) -> Command {
        let names = Vec::from_iter(S::fields().chain(fields::scope()).map(|field| field.name));
        S::fields().fold(command, |command, field| {
            let of_items = item_options(field).iter().map(|it| item_flag(field, it, &names));
            let mistaken = (field.name == "before").then(mistaken_to);
            command.arg(flag(field, &names)).args(of_items).args(mistaken)
        })
    }

    fn augment_args_for_update(command: Command) -> Command {
        Self::augment_args(command)
    }
}

impl<S> FromArgMatches for FieldFlags<S> {
    fn from_arg_matches(matches: &ArgMatches) -> Result<Self, clap::Error> {
        Ok(FieldFlags { matches: matches.clone(), set: PhantomData })
    }

    fn update_from_arg_matches(&mut self, matches: &ArgMatches) -> Result<(), clap::Error> {
        Self::from_arg_matches(matches).map(|flags| *self = flags)
    }
}

fn flag(field: &'static Field, names: &[&str]) -> Arg {
    let flag = Arg::new(field.name).help(help(field, names));
    let flag = if field.is_positional { flag.required(true) } else { flag.long(long(field.name)) };
    // The flag gives one measure, and the field holds them all.
    let flag = if field.name == "measures" { flag.long("measure").alias("measures") } else { flag };
    let flag = match &field.item {
        Type::Word(words) => flag.value_parser(PossibleValuesParser::new(words).map(Value::from)),
        item if field.name == "from" => flag.value_parser(move |text: &str| {
            let remedy = "for the latest days in the index, pass --last, as in --last 7d";
            parse(item, text).map_err(|fault| format!("{fault}; {remedy}"))
        }),
        item => flag.value_parser(move |text: &str| parse(item, text)),
    };
    if let Type::Flag = field.item {
        return flag.action(ArgAction::SetTrue);
    }
    flag.value_name(placeholder(field))
        .action(if field.is_list { ArgAction::Append } else { ArgAction::Set })
        .num_args(if field.is_list && field.is_positional { 1..=usize::MAX } else { 1..=1 })
        .value_delimiter(is_list_of_numbers(field).then_some(','))
}

/// Other tools' `--to` includes its day, so taking it for `--before` would silently lose one.
fn mistaken_to() -> Arg {
    let remedy = "there is no --to; pass --before with the day after the last that you want";
    let refuse = move |_: &str| Err::<Value, _>(remedy);
    Arg::new("to").long("to").value_name("TIME").hide(true).value_parser(refuse)
}

/// The options of a positional list's items, such as a step's `label`.
fn item_options(field: &Field) -> &[Field] {
    match &field.item {
        Type::ExpressionWith(fields) if field.is_positional => &fields[1..],
        _ => &[],
    }
}

/// A flag such as `--label 2=Paid`, which sets an option of one item of `list`.
fn item_flag(list: &Field, option: &'static Field, names: &[&str]) -> Arg {
    let (item, is_flag) = (placeholder(list), matches!(option.item, Type::Flag));
    let form = if is_flag { item.to_owned() } else { format!("{item}={}", placeholder(option)) };
    let noun = item.to_lowercase();
    let help = format!("For the {noun} numbered {item}: {}", lower_first(&help(option, names)));
    let usage = format!("start with the {noun}'s number{}", if is_flag { "" } else { " and `=`" });
    let parser = move |text: &str| -> Result<(usize, Value), String> {
        let parts = if is_flag { Some((text, "true")) } else { text.split_once('=') };
        let parts = parts.and_then(|(number, rest)| Some((number.trim().parse().ok()?, rest)));
        let (number, value) = parts.ok_or(usage.as_str())?;
        Ok((number, parse(&option.item, value)?))
    };
    let flag = Arg::new(option.name).long(long(option.name)).value_name(forever(form));
    flag.help(help).action(ArgAction::Append).value_parser(parser)
}

fn set_item_option(
    list: &Field,
    option: &Field,
    items: &mut [Value],
    matches: &ArgMatches,
) -> Result {
    let last = items.len();
    for (number, value) in matches.get_many::<(usize, Value)>(option.name).into_iter().flatten() {
        let item = number.checked_sub(1).and_then(|at| items.get_mut(at)).ok_or_else(|| {
            let (flag, noun) = (long(option.name), placeholder(list).to_lowercase());
            Failure::Usage(format!("--{flag} names {noun} {number}; {} are 1 to {last}", list.name))
        })?;
        if !item.is_object() {
            *item = json!({"expr": item.take()});
        }
        item[option.name] = value.clone();
    }
    Ok(())
}

/// A flag's value as JSON. It is checked here too, so that an error names the flag.
fn parse(item: &Type, text: &str) -> Result<Value, String> {
    fn parsed<T: FromStr<Err: ToString>>(text: &str) -> Result<T, String> {
        text.parse().map_err(|error: T::Err| error.to_string())
    }
    match item {
        Type::Flag => return parsed::<bool>(text).map(Value::from),
        Type::Count => {
            let fault = |_| "write a whole number, with no unit".to_owned();
            return text.parse::<usize>().map(Value::from).map_err(fault);
        }
        Type::Number => return parsed::<Number>(text).map(Value::from),
        Type::Key => parsed::<KeySpec>(text).map(drop),
        Type::Expression => parsed::<Expression>(text).map(drop),
        Type::Measure => parsed::<Measure>(text).map(drop),
        Type::Duration => parsed::<Duration>(text).map(drop),
        Type::Time => parsed::<Moment>(text).map(drop),
        Type::Zone => parsed::<Zone>(text).map(drop),
        Type::Text | Type::Word(_) | Type::Column | Type::ExpressionWith(_) => Ok(()),
    }
    .map(|()| text.into())
}

fn placeholder(field: &Field) -> &'static str {
    field.placeholder.unwrap_or_else(|| match field.item {
        Type::Flag | Type::Word(_) => forever(field.name.to_uppercase()),
        Type::Count | Type::Number => "N",
        Type::Text => "TEXT",
        Type::Column => "COLUMN",
        Type::Key => "KEY",
        Type::Expression | Type::ExpressionWith(_) => "EXPR",
        Type::Measure => "MEASURE",
        Type::Duration => "DURATION",
        Type::Time => "TIME",
        Type::Zone => "ZONE",
    })
}

fn is_list_of_numbers(field: &Field) -> bool {
    field.is_list && matches!(field.item, Type::Count | Type::Number)
}

/// The field's description in the manner of other flags, with flags in place of fields' `names`.
fn help(field: &Field, names: &[&str]) -> String {
    let description = field.description.trim_end_matches('.');
    let (text, default) = match (description.rsplit_once("; by default "), field.default) {
        _ if field.name == "top" => (description, format!("all, or {TERMINAL_TOP} on a terminal")),
        (Some((text, default)), _) => (text, default.to_owned()),
        (_, Value::String(default)) if !field.is_positional => (description, default.clone()),
        (_, Value::Number(default)) => (description, default.to_string()),
        _ => (description, String::new()),
    };
    let mut help = String::with_capacity(text.len());
    for (place, part) in text.split('`').enumerate() {
        match place % 2 {
            0 => help += part,
            _ if names.contains(&part) => help.extend(["--", &part.replace('_', "-")]),
            _ => help.extend(["`", part, "`"]),
        }
    }
    if field.is_list && !field.is_positional {
        help += if is_list_of_numbers(field) { ", as in 2,3" } else { "; repeatable" };
    }
    if default.is_empty() { help } else { format!("{help} [default: {default}]") }
}

fn lower_first(text: &str) -> String {
    let mut letters = text.chars();
    letters.next().into_iter().flat_map(char::to_lowercase).chain(letters).collect()
}

fn long(name: &str) -> &'static str {
    forever(name.replace('_', "-"))
}

/// clap keeps names as `&'static str`, and they are needed until the process ends.
fn forever(text: String) -> &'static str {
    text.leak()
}
