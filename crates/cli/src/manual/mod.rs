//! Man pages and completions, from the definitions of the flags and the columns.

mod tables;

use anyhow::Result;
use clap::{Arg, Args, Command, ValueEnum};
use clap_complete::Shell;
use clap_mangen::Man;
use clap_mangen::roff::{Roff, bold, roman};

use self::tables::insert_tables;
use crate::{CommonFlags, FormatFlags, Outcome, Output, SelectFlags, SourceFlags};

/// The date on the pages; a fixed one keeps them reproducible.
const DATE: &str = "2027-01-04";

/// A flag that is broken across lines cannot be searched for.
const NO_HYPHENATION: &str = ".nr HY 0\n.nh\n.ad l\n";

const COMMON_SECTIONS: &str = include_str!("../../../../man/src/common.roff");
const OVERVIEW: &str = include_str!("../../../../man/src/rdmascope.roff");

/// The page `rdmascope(7)`, about what the commands share.
pub fn overview() -> Result<String> {
    let title = format!(r#".TH RDMASCOPE 7 {DATE} rdmascope "rdmascope manual""#);
    let sections = typeset(OVERVIEW);
    let (description, rest) = split_after_examples(&sections);
    let options = options_section(shared_flags().mut_args(|flag| {
        let is_positional = flag.is_positional();
        flag.hide(is_positional)
    }))?;
    Ok(tidy(&format!("{title}\n{NO_HYPHENATION}{description}{options}{rest}")))
}

/// The flags that `rdmascope(7)` describes, so that the commands' pages only name them.
fn shared_flags() -> Command {
    let command = Command::new("rdmascope").disable_help_flag(true).disable_version_flag(true);
    let command = command.version(env!("CARGO_PKG_VERSION"));
    let command = SelectFlags::augment_args(FormatFlags::augment_args(command));
    CommonFlags::augment_args(SourceFlags::augment_args(command))
}

fn options_section(command: Command) -> Result<String> {
    let mut section = Vec::new();
    // clap_mangen would drop the text of the flags that `-h` leaves out.
    let command = command.mut_args(|flag| flag.hide_short_help(false));
    Man::new(command).render_options_section(&mut section)?;
    Ok(String::from_utf8(section)?)
}

/// The command's own options, and then the names of those that it shares.
fn own_options_section(command: Command) -> Result<String> {
    let shared = shared_flags();
    let is_shared = |flag: &Arg| {
        let is_same = |other: &Arg| {
            (other.get_long(), other.get_help()) == (flag.get_long(), flag.get_help())
        };
        !flag.is_positional() && shared.get_arguments().any(is_same)
    };
    let names = command.get_arguments().filter(|flag| is_shared(flag)).filter_map(Arg::get_long);
    let names = model::list(names.map(|name| format!(r"\fB--{name}\fR")));
    let own = options_section(command.mut_args(|flag| {
        let is_hidden = flag.is_hide_set() || is_shared(&flag);
        flag.hide(is_hidden)
    }))?;
    Ok(own + &typeset(&format!(".PP\n.BR rdmascope (7)\ndescribes the other options: {names}.")))
}

/// Every page leads with its description and examples, and has its options after those.
fn split_after_examples(sections: &str) -> (&str, &str) {
    let examples = sections.find(".SH EXAMPLES").unwrap_or_default();
    let length = sections[examples..].find("\n.SH ").map_or(0, |line_end| line_end + 1);
    sections.split_at(examples + length)
}

/// Each generated section repeats the definition of the apostrophe.
fn tidy(page: &str) -> String {
    let page = page.replace(r"\*(Aq", r"\(aq");
    let lines = page.lines().filter(|line| !line.contains(".ds Aq"));
    lines.flat_map(|line| [line.trim_end(), "\n"]).collect()
}

/// Turns a file of `man/src` into finished roff.
fn typeset(source: &str) -> String {
    // Plain hyphens and quotes would be typeset, and then could not be pasted into a shell.
    insert_tables(source).replace('-', r"\-").replace('\'', r"\(aq")
}

/// What `--generate` can print.
#[derive(Clone, Copy, ValueEnum)]
pub enum Generated {
    Man,
    Bash,
    Zsh,
    Fish,
}

/// What a command's help holds besides its flags.
pub struct Manual {
    /// Its DESCRIPTION and EXAMPLES, any sections of reference, and its EXIT STATUS, in roff.
    pub sections: &'static str,
    /// The names of the default columns, with spaces between them.
    pub defaults: &'static str,
    /// The name and the help of each column.
    pub columns: fn() -> Vec<(&'static str, &'static str)>,
}

impl Manual {
    /// Adds the columns and the pointer to the man page, which only help needs.
    pub(crate) fn complete_help(&self, command: Command) -> Command {
        let name = command.get_name().to_owned();
        let columns =
            (self.columns)().into_iter().map(|(name, help)| format!("  {name:10} {help}\n"));
        let columns: String = columns.collect();
        let heading = if columns.is_empty() {
            String::new()
        } else {
            format!("Columns, by default {}:\n", self.defaults)
        };
        command
            .after_help(format!(
                "More: `{name} --help` has filters and all other flags; `man {name}`."
            ))
            .after_long_help(format!("{heading}{columns}\nExamples are in `man {name}`."))
    }

    /// Prints what `--generate` asks for.
    pub(crate) fn generate(
        &self,
        what: Generated,
        mut command: Command,
        out: &mut Output,
    ) -> Result<Outcome> {
        let (name, mut text) = (command.get_name().to_owned(), Vec::new());
        match what {
            Generated::Man => text = self.page(command)?.into(),
            Generated::Bash => clap_complete::generate(Shell::Bash, &mut command, name, &mut text),
            Generated::Zsh => clap_complete::generate(Shell::Zsh, &mut command, name, &mut text),
            Generated::Fish => clap_complete::generate(Shell::Fish, &mut command, name, &mut text),
        }
        write!(out.data, "{}", String::from_utf8(text)?);
        Ok(Outcome::Yes)
    }

    fn page(&self, command: Command) -> Result<String> {
        let name = command.get_name().to_owned();
        let synopsis = command.clone().render_usage().to_string();
        let options = own_options_section(command.clone())?;
        let man = Man::new(command)
            .title(name.to_uppercase())
            .date(DATE)
            .source("rdmascope")
            .manual("rdmascope manual");
        let common = COMMON_SECTIONS.replace(&format!(".BR {name} (1),\n"), "");
        let sections = typeset(&[self.sections, &common].concat());
        let (lead, rest) = split_after_examples(&sections);

        let mut page = Vec::new();
        man.render_title(&mut page)?;
        page.extend(NO_HYPHENATION.bytes());
        man.render_name_section(&mut page)?;
        let arguments = synopsis.split_once(&name).map_or("", |(_, arguments)| arguments);
        page.extend(
            Roff::new()
                .control("SH", ["SYNOPSIS"])
                .text([bold(&name), roman(arguments)])
                .to_roff()
                .bytes(),
        );
        let head = String::from_utf8(page)?;
        Ok(tidy(&format!("{head}{lead}{options}{}{rest}", self.columns_section())))
    }

    fn columns_section(&self) -> String {
        let columns = (self.columns)();
        let mut roff = Roff::new();
        if !columns.is_empty() {
            roff.control("SH", ["COLUMNS"]);
            roff.text([roman("The default columns are "), bold(self.defaults), roman(".")]);
        }
        for (name, help) in columns {
            roff.control("TP", ["12"]).text([bold(name)]).text([roman(help)]);
        }
        roff.to_roff()
    }
}
