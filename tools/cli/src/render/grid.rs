//! Text in aligned columns.

use std::io::{self, Write};

use console::{Style, measure_text_width, truncate_str};

use crate::output::{Format, Output, printable};

const GUTTER: usize = 2;

/// Text is never cut shorter than this to fit a terminal.
const NARROWEST: usize = 24;

/// Longer text sticks out, so that one huge value does not pad every other row.
const WIDEST: usize = 120;

/// What a key or node is shown as. A value that looks like one of a table's own labels gets quotes.
pub fn label(value: Option<&str>) -> &str {
    match value {
        None => "(none)",
        Some("(none)") => "'(none)'",
        Some("(all)") => "'(all)'",
        Some(text) => text,
    }
}

/// The content of one cell.
#[derive(Clone, Default)]
pub struct Text {
    /// What people see, safe to print.
    text: String,
    /// What CSV gets, if that differs.
    exact: Option<String>,
    style: Style,
    is_right: bool,
}

impl Text {
    pub fn left(text: impl AsRef<str>) -> Text {
        let (given, text) = (text.as_ref(), printable(text.as_ref()));
        Text { exact: (given != text).then(|| given.to_owned()), text, ..Text::default() }
    }

    pub fn right(text: impl AsRef<str>) -> Text {
        Text { is_right: true, ..Text::left(text) }
    }

    /// Values between commas, each cut to `width`. CSV gets them whole.
    pub fn clipped(values: &[&str], width: usize) -> Text {
        let clip = |value: &&str| truncate_str(&printable(value), width, "…").into_owned();
        let text = Vec::from_iter(values.iter().map(clip)).join(", ");
        Text { text, exact: Some(values.join(", ")), ..Text::default() }
    }

    /// A key or node, which may be missing.
    pub fn value(value: Option<&str>) -> Text {
        let shown = Text::left(label(value));
        match value {
            Some(text) if text != shown.text => Text { exact: Some(text.to_owned()), ..shown },
            Some(_) => shown,
            None => shown.dim(),
        }
    }

    /// A number that is rounded or grouped for people.
    pub fn figure(shown: impl ToString, exact: u64) -> Text {
        Text { exact: Some(exact.to_string()), ..Text::right(shown.to_string()) }
    }

    pub fn styled(self, style: Style) -> Text {
        Text { style, ..self }
    }

    /// The widest of some cells, if there are any.
    pub fn widest(cells: &[Text]) -> Vec<Text> {
        Vec::from_iter(cells.iter().max_by_key(|cell| measure_text_width(&cell.text)).cloned())
    }

    pub fn dim(self) -> Text {
        self.styled(Style::new().dim())
    }
}

#[derive(Default)]
pub struct Grid {
    header: Vec<String>,
    rows: Vec<Vec<Text>>,
    is_tight: bool,
}

impl Grid {
    /// A grid with a header, each name aligned as the cell below it.
    pub fn new<N: Into<String>>(header: impl IntoIterator<Item = N>) -> Grid {
        Grid { header: header.into_iter().map(Into::into).collect(), ..Grid::default() }
    }

    /// Leaves one space between columns.
    pub fn tight(self) -> Grid {
        Grid { is_tight: true, ..self }
    }

    /// How many of the columns fit side by side in `room`.
    pub fn columns_within(&self, room: usize) -> usize {
        let (mut widths, mut used) = (Vec::new(), 0);
        self.measure(&mut widths);
        let fits = |width: &usize| {
            used += width + self.gutter();
            used <= room + self.gutter()
        };
        widths.into_iter().take_while(fits).count()
    }

    fn gutter(&self) -> usize {
        if self.is_tight { 1 } else { GUTTER }
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Text>) {
        self.rows.push(row.into_iter().collect());
    }

    /// Ends each row with a bar for its share, from 0 to 1, if a terminal has room for them.
    pub fn add_bars(&mut self, out: &Output, shares: impl IntoIterator<Item = Bar>) {
        let mut widths = Vec::new();
        self.measure(&mut widths);
        let used: usize = widths.iter().map(|width| width + self.gutter()).sum();
        let room = out.terminal.unwrap_or(0).saturating_sub(used).min(40);
        if room >= 8 && out.flags.format == Format::Table {
            for (row, bar) in self.rows.iter_mut().zip(shares) {
                row.resize(widths.len(), Text::default());
                row.push(Text::left(bar.draw(room)).styled(Style::new().cyan()));
            }
        }
    }

    /// Writes the grid as CSV, or as a table whose widest text is cut to fit a terminal.
    pub fn write(&self, out: &mut Output) -> io::Result<()> {
        if out.flags.format == Format::Csv {
            out.csv([self.header.iter().map(|name| name.replace(' ', "_"))])?;
            let exact = |cell: &Text| cell.exact.as_ref().unwrap_or(&cell.text).clone();
            return out.csv(self.rows.iter().map(|row| row.iter().map(exact)));
        }
        let mut widths = Vec::new();
        self.measure(&mut widths);
        let Some(terminal) = out.terminal else { return self.write_rows(out, &widths, false) };
        let gutter = self.gutter();
        while widths.iter().map(|width| width + gutter).sum::<usize>() > terminal + gutter {
            match widths.iter_mut().max() {
                Some(widest) if *widest > NARROWEST => *widest -= 1,
                _ => break,
            }
        }
        self.write_rows(out, &widths, true)
    }

    /// Writes the grid uncut, below earlier ones whose columns had `widths`.
    pub fn continue_from(&self, out: &mut Output, widths: &mut Vec<usize>) -> io::Result<()> {
        self.measure(widths);
        self.write_rows(out, widths, false)
    }

    fn header(&self) -> Option<Vec<Text>> {
        let below = |at: usize| {
            self.rows.iter().find_map(|row| row.get(at).filter(|it| !it.text.is_empty()))
        };
        let name = |(at, name)| Text {
            is_right: below(at).is_some_and(|cell: &Text| cell.is_right),
            ..Text::left(name).dim()
        };
        (!self.header.is_empty()).then(|| self.header.iter().enumerate().map(name).collect())
    }

    fn measure(&self, widths: &mut Vec<usize>) {
        for row in self.header().iter().chain(&self.rows) {
            widths.resize(widths.len().max(row.len()), 0);
            for (width, cell) in widths.iter_mut().zip(row) {
                *width = measure_text_width(&cell.text).clamp(*width, WIDEST);
            }
        }
    }

    fn write_rows(&self, out: &mut Output, widths: &[usize], may_cut: bool) -> io::Result<()> {
        for row in self.header().iter().chain(&self.rows) {
            // Spaces are owed until text follows them, so that no line ends in any.
            let mut owed = 0;
            for (at, (cell, &width)) in row.iter().zip(widths).enumerate() {
                let is_cut = may_cut && !cell.is_right && measure_text_width(&cell.text) > width;
                let text = if is_cut {
                    truncate_str(&cell.text, width, "…")
                } else {
                    (&cell.text).into()
                };
                let slack = width.saturating_sub(measure_text_width(&text));
                let before = if cell.is_right { slack } else { 0 };
                owed += before;
                if !text.is_empty() {
                    let spaces = " ".repeat(std::mem::take(&mut owed));
                    let is_bare_end = at + 1 == row.len() && !console::colors_enabled();
                    let text = if is_bare_end { text.trim_end() } else { &text };
                    write!(out, "{spaces}{}", cell.style.apply_to(text))?;
                }
                owed += slack - before + self.gutter();
            }
            writeln!(out)?;
        }
        Ok(())
    }
}

/// A solid bar, and a faint one after it for what was lost. Both ends are from 0 to 1.
#[derive(Clone, Copy)]
pub struct Bar {
    pub solid: f64,
    pub faint: f64,
}

impl Bar {
    pub fn share(part: u64, whole: u64) -> Bar {
        Bar { solid: part as f64 / whole.max(1) as f64, faint: 0.0 }
    }

    fn draw(self, room: usize) -> String {
        let cells = |share: f64| (share * room as f64).round() as usize;
        let mut bar = "█".repeat(cells(self.solid));
        if bar.is_empty() && self.solid > 0.0 {
            bar.push('▏');
        }
        let lost = cells(self.faint).saturating_sub(bar.chars().count());
        bar + &"░".repeat(lost)
    }
}
