//! The exports of other tools. A preset stands for flags, and nothing else knows any tool.

mod tools;

use serde::Serialize;
use serde_json::Value;

use crate::message::{argument, quoted};
use crate::rows::Rows;
use crate::{InputOptions, Preset};
use tools::{Form, TOOLS, Tool};

/// One form of one tool's export.
#[derive(Clone, Copy)]
pub(crate) struct Export {
    tool: &'static Tool,
    form: &'static Form,
}

impl Export {
    fn all() -> impl Iterator<Item = Export> {
        TOOLS.iter().flat_map(|tool| tool.forms.iter().map(move |form| Export { tool, form }))
    }

    /// The forms of a tool's export, the most usual first.
    pub fn forms_of(preset: Preset) -> impl Iterator<Item = Export> {
        Export::all().filter(move |export| export.preset() == preset)
    }

    /// The form of the tool's export that `rows` are in.
    pub fn fitting(preset: Preset, rows: &Rows) -> Export {
        let fitting = Export::forms_of(preset).find(|export| export.fits(rows));
        fitting.or(Export::forms_of(preset).next()).expect("every preset has a form")
    }

    /// The export that `rows` plainly are, if any.
    pub fn recognize(rows: &Rows) -> Option<Export> {
        Export::all().find(|export| export.has_marks(rows) && export.fits(rows))
    }

    /// A warning if `rows` are plainly like another form of the same tool, and not like this one.
    pub fn mistaken_for(self, rows: &Rows) -> Option<String> {
        let mut others =
            Export::forms_of(self.preset()).filter(|it| it.form.export != self.form.export);
        let other = others.find(|it| it.has_marks(rows))?;
        let lacked = other.form.columns.iter().find(|name| rows.position(name).is_none());
        let remedy = match lacked {
            _ if self.fits(rows) => {
                let mut own =
                    self.form.columns.iter().filter(|it| !other.form.columns.contains(it));
                let name = own.next().filter(|_| lacked.is_none() && !self.has_marks(rows))?;
                format!("if {} is a property, pass --rename {name}=NAME", quoted(name))
            }
            Some(name) => format!("that needs the column {}", quoted(name)),
            None => "load it into an index of its own".to_owned(),
        };
        let (file, own, other) = (rows.file(), self.form.export, other.form.export);
        Some(format!(
            "{file} is read as one export ({own}), but looks like another ({other}); {remedy}"
        ))
    }

    fn has_marks(self, rows: &Rows) -> bool {
        self.form.marks.iter().any(|mark| {
            let heads = rows.columns().filter_map(|(name, _)| name.split_at_checked(mark.len()));
            let mut wholes = heads.filter(|(_, rest)| rest.is_empty() || rest.starts_with('.'));
            wholes.any(|(head, _)| head.eq_ignore_ascii_case(mark))
        })
    }

    fn fits(self, rows: &Rows) -> bool {
        self.form.columns.iter().all(|name| rows.position(name).is_some())
    }

    pub fn preset(self) -> Preset {
        self.tool.preset
    }

    pub fn tool(self) -> &'static str {
        self.tool.name
    }

    /// The columns that may hold JSON text.
    pub fn json(self) -> &'static [&'static str] {
        self.tool.json
    }

    pub fn options(self) -> InputOptions {
        let keywords = Value::from_iter(self.keywords());
        serde_json::from_value(keywords).expect("a preset has only known flags")
    }

    fn keywords(self) -> Vec<(&'static str, Value)> {
        let Export { tool, form } = self;
        let is_replaced = |name: &str| form.flags.iter().any(|(own, _)| *own == name);
        let flags = tool.flags.iter().filter(|(name, _)| !is_replaced(name)).chain(form.flags);
        let flags = flags.map(|&(name, text)| {
            let one_line = text.split_whitespace().collect::<Vec<_>>().join(" ");
            (name, one_line.replace('@', form.prefix).into())
        });
        flags.chain([("json", tool.json.into())]).collect()
    }
}

/// What a preset stands for, given one form of its tool's export.
#[derive(Serialize)]
#[doc(hidden)]
pub struct PresetFlags {
    pub preset: Preset,
    pub export: &'static str,
    /// As [`InputOptions`] reads them.
    pub keywords: Value,
    /// Each flag with its value, quoted for a shell.
    pub flags: Vec<String>,
}

impl PresetFlags {
    pub fn all() -> Vec<PresetFlags> {
        let describe = |export: Export| {
            let keywords = export.keywords();
            let flags = keywords.iter().map(|(name, value)| {
                let texts = value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice);
                let text = texts.iter().filter_map(Value::as_str).collect::<Vec<_>>().join(",");
                format!("--{} {}", name.replace('_', "-"), argument(&text))
            });
            PresetFlags {
                preset: export.preset(),
                export: export.form.export,
                flags: flags.collect(),
                keywords: Value::from_iter(keywords),
            }
        };
        Export::all().map(describe).collect()
    }
}
