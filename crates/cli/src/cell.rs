//! One value, as scripts and as people see it.

use std::fmt::Display;

use model::Fact;

use crate::output::Tone;

/// A value in a table or a sheet. Scripts get its bare text; people may get a longer or more
/// familiar form, in colour.
#[derive(Debug, Clone)]
pub struct Cell {
    value: Fact<String>,
    pretty: Option<String>,
    tone: Tone,
}

impl Cell {
    /// A value that does not apply. Tables show `-`, and sheets leave the field out.
    pub const ABSENT: Self = Self { value: Fact::Absent, pretty: None, tone: Tone::Plain };

    /// A value that was not gathered or could not be read, shown as `?`.
    pub const UNKNOWN: Self = Self { value: Fact::Unknown, pretty: None, tone: Tone::Plain };

    /// A known value, with the same text for scripts and for people.
    pub fn new(value: impl Display) -> Self {
        Self::fact(&Fact::Known(value))
    }

    /// The value, or `?` for `None`.
    pub fn or_unknown(value: Option<impl Display>) -> Self {
        Self::fact(&Fact::or_unknown(value))
    }

    /// The value if it is known, `-` if it is absent, and `?` if it is unknown.
    pub fn fact(value: &Fact<impl Display>) -> Self {
        Self { value: value.map(ToString::to_string), ..Self::UNKNOWN }
    }

    /// The cell that `show` makes of a known value.
    pub fn of<T>(value: &Fact<T>, show: impl FnOnce(&T) -> Self) -> Self {
        match value {
            Fact::Known(value) => show(value),
            Fact::Absent => Self::ABSENT,
            Fact::Unknown => Self::UNKNOWN,
        }
    }

    /// Gives people other text than scripts, such as the value with its unit.
    pub fn for_people(self, text: impl Display) -> Self {
        Self { pretty: Some(text.to_string()), ..self }
    }

    /// The colour to draw it in; `-` and `?` are always faint.
    pub fn toned(self, tone: Tone) -> Self {
        Self { tone, ..self }
    }

    /// Whether there is nothing to show, not even a remark for people.
    pub fn is_absent(&self) -> bool {
        self.value.is_absent() && self.pretty.is_none()
    }

    /// The text for scripts.
    pub fn bare(&self) -> &str {
        match &self.value {
            Fact::Known(value) => value,
            Fact::Absent => "-",
            Fact::Unknown => "?",
        }
    }

    /// The text for people.
    pub fn pretty(&self) -> &str {
        self.pretty.as_deref().unwrap_or(self.bare())
    }

    /// How many columns of a terminal the text for people takes.
    pub fn width(&self) -> usize {
        let text = self.pretty();
        if text.is_ascii() { text.len() } else { textwrap::core::display_width(text) }
    }

    /// The colour that it is drawn in.
    pub fn tone(&self) -> Tone {
        if self.value.known().is_some() { self.tone } else { Tone::Faint }
    }
}
