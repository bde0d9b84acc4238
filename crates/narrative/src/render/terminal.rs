//! A telling for a terminal: aligned, wrapped under its own column, and coloured where that is wanted.

use anstyle::{AnsiColor, Style};
use sealtrail_text::printable;
use textwrap::core::display_width;

use super::day_and_time;
use crate::{Basis, Fact, Moment, Telling, Tone};

const WIDEST_COLUMN: usize = 28;
const NARROWEST_TEXT: usize = 30;
const BOLD: Style = Style::new().bold();

/// The default is plain text with no wrapping, as for a pipe.
#[derive(Clone, Copy, Debug, Default)]
pub struct Terminal {
    pub colour: bool,
    pub width: Option<usize>,
}

struct Page {
    terminal: Terminal,
    text: String,
}

/// A cell before a row's text: its style, its text, and the width that it is padded to.
type Cell<'a> = (Style, &'a str, usize);

impl Terminal {
    pub fn show(self, telling: &Telling) -> String {
        let mut page = Page { terminal: self, text: String::new() };
        page.row(0, &[(style(Tone::Quiet), &telling.subject.kind, 0)], BOLD, &telling.subject.id);
        page.text.push('\n');
        for sentence in &telling.answer {
            page.row(0, &[], style(sentence.tone).bold(), &sentence.text);
        }
        page.facts(&telling.facts);
        page.runs(&telling.runs);
        page.timeline(&telling.timeline);
        page.bullets("Never recorded", &telling.missing);
        page.bullets("This story was cut", &telling.cut);
        page.text
    }
}

impl Page {
    fn facts(&mut self, facts: &[Fact]) {
        let width = widest(facts.iter().map(|fact| fact.label));
        self.text.extend(facts.first().map(|_| '\n'));
        for fact in facts {
            for (index, line) in fact.lines.iter().enumerate() {
                let label = if index == 0 { fact.label } else { "" };
                self.row(2, &[(BOLD, label, width)], style(line.tone), &line.text);
            }
        }
    }

    fn runs(&mut self, runs: &[[String; 4]]) {
        if !runs.is_empty() {
            self.heading("Runs");
        }
        let widths = [0, 1, 2].map(|column| widest(runs.iter().map(|run| run[column].as_str())));
        for run in runs {
            let cells = [0, 1, 2].map(|column| (Style::new(), run[column].as_str(), widths[column]));
            self.row(2, &cells, style(Tone::Quiet), &run[3]);
        }
    }

    fn timeline(&mut self, moments: &[Moment]) {
        let actor_width = widest(moments.iter().map(|moment| moment.actor.as_str()));
        let verdict_width = widest(moments.iter().map(|moment| moment.verdict.text.as_str()));
        let mut shown_day = String::new();
        for moment in moments {
            let (day, time) = day_and_time(moment.at);
            if day != shown_day {
                self.heading(&format!("{}{day}, UTC", if shown_day.is_empty() { "Timeline of " } else { "" }));
                shown_day = day;
            }
            let tone = style(moment.verdict.tone);
            let cells = [
                (style(Tone::Quiet), time.as_str(), 0),
                (Style::new(), moment.actor.as_str(), actor_width),
                (tone, &format!("{} {}", mark(moment.basis).0, moment.verdict.text), verdict_width + 2),
            ];
            self.row(2, &cells, Style::new(), &moment.what);
            for note in &moment.notes {
                self.row(2 + time.len() + 2 + actor_width + 4, &[], style(note.tone), &note.text);
            }
        }
        let used = [Basis::Signed, Basis::Reported, Basis::Altered].into_iter();
        let used = used.filter(|&basis| moments.iter().any(|moment| moment.basis == basis)).map(mark);
        let legend: Vec<_> = used.map(|(mark, meaning)| format!("{mark} {meaning}")).collect();
        if !legend.is_empty() {
            self.text.push('\n');
            self.row(2, &[], style(Tone::Quiet), &legend.join("   "));
        }
    }

    fn bullets(&mut self, heading: &str, lines: &[String]) {
        if !lines.is_empty() {
            self.heading(heading);
        }
        lines.iter().for_each(|line| self.row(2, &[], Style::new(), line));
    }

    fn heading(&mut self, heading: &str) {
        self.text.push('\n');
        self.row(0, &[], BOLD, heading);
    }

    /// All text passes through here, so all of it is made printable.
    fn row(&mut self, indent: usize, cells: &[Cell], style: Style, text: &str) {
        let mut column = indent;
        self.pad(indent);
        for &(style, cell, width) in cells {
            let cell = printable(cell);
            let padding = width.saturating_sub(display_width(&cell)) + if width == 0 && indent == 0 { 1 } else { 2 };
            self.paint(style, &cell);
            self.pad(padding);
            column += display_width(&cell) + padding;
        }
        let room = self.terminal.width.map_or(usize::MAX, |width| width.saturating_sub(column).max(NARROWEST_TEXT));
        // Ids stay whole, so that they can be copied.
        let options =
            textwrap::Options::new(room).break_words(false).word_splitter(textwrap::WordSplitter::NoHyphenation);
        for (index, line) in textwrap::wrap(&printable(text), options).iter().enumerate() {
            self.pad(if index == 0 { 0 } else { column });
            self.paint(style, line);
            self.text.truncate(self.text.trim_end_matches(' ').len());
            self.text.push('\n');
        }
    }

    fn paint(&mut self, style: Style, text: &str) {
        match self.terminal.colour && !text.is_empty() {
            true => self.text.push_str(&format!("{style}{text}{style:#}")),
            false => self.text.push_str(text),
        }
    }

    fn pad(&mut self, spaces: usize) {
        self.text.extend(std::iter::repeat_n(' ', spaces));
    }
}

fn widest<'a>(cells: impl Iterator<Item = &'a str>) -> usize {
    cells.map(|cell| display_width(&printable(cell))).max().unwrap_or_default().min(WIDEST_COLUMN)
}

fn mark(basis: Basis) -> (char, &'static str) {
    match basis {
        Basis::Signed => ('●', "signed"),
        Basis::Reported => ('○', "only reported by a log"),
        Basis::Altered => ('✗', "changed since it was signed"),
    }
}

fn style(tone: Tone) -> Style {
    match tone {
        Tone::Plain => Style::new(),
        Tone::Quiet => Style::new().dimmed(),
        Tone::Good => AnsiColor::Green.on_default(),
        Tone::Notice => AnsiColor::Yellow.on_default(),
        Tone::Bad => AnsiColor::Red.on_default(),
    }
}
