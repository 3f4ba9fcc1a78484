//! What the commands share: flags, the `main` wrapper, and the ways of showing a host.

mod cell;
pub mod columns;
mod flags;
mod hints;
mod hostlist;
mod manual;
mod notes;
mod output;
mod poll;
mod reading;
mod sheet;
mod source;
mod table;
mod variables;
pub mod views;

use std::ffi::OsString;
use std::io::ErrorKind;
use std::process::ExitCode;

use clap::{ArgAction, ColorChoice, Command, FromArgMatches, Parser};
use clap_lex::OsStrExt;
pub use flags::{FilterFlags, SelectFlags, Selectors, selectors};
pub use hostlist::parse_expected_hosts;
pub use manual::{Manual, overview};
use model::Text;
pub use output::Output;
pub use poll::poll;
pub use reading::Reading;
use rules::{Note, Severity};
pub use source::{Source, SourceFlags};
pub use table::{Columns, FormatFlags};
pub use variables::variables;

/// The answer of a command that ran to its end.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    /// Exit status 0.
    Yes = 0,
    /// Exit status 1: the answer is no, or is incomplete.
    No = 1,
    /// Exit status 2: there is no telling, where a no would be acted on.
    CannotTell = 2,
}

impl Outcome {
    /// It is a no if any of the notes is as bad as `limit`.
    pub fn of(notes: &[Note], limit: Severity) -> Self {
        notes.iter().all(|note| note.severity < limit).into()
    }

    /// It is a yes only if both are.
    pub fn and(self, other: Self) -> Self {
        self.max(other)
    }
}

impl From<bool> for Outcome {
    fn from(yes: bool) -> Self {
        if yes { Self::Yes } else { Self::No }
    }
}

/// Bad usage, an unreadable input or a failed write.
pub const TROUBLE: u8 = 2;

const HELP_TEMPLATE: &str =
    "{about}\n\n{usage-heading} {usage}\n\n{positionals}\n{options}{after-help}";

#[derive(clap::Args)]
struct CommonFlags {
    /// When to use colour: auto, always or never
    #[arg(
        long,
        value_name = "WHEN",
        default_value = "auto",
        ignore_case = true,
        hide_short_help = true
    )]
    #[arg(hide_possible_values = true)]
    color: ColorChoice,

    /// Print the man page, or completions: man, bash, zsh or fish
    #[arg(long, value_name = "WHAT", exclusive = true, ignore_case = true, hide_short_help = true)]
    #[arg(hide_possible_values = true)]
    generate: Option<manual::Generated>,

    /// Print help: a summary with -h, and every flag with --help
    #[arg(short, long, action = ArgAction::Help, hide_short_help = true)]
    help: Option<bool>,

    /// Print the version
    #[arg(short = 'V', long, action = ArgAction::Version, hide_short_help = true)]
    version: Option<bool>,
}

fn command<Flags: Parser>() -> Command {
    let command = Flags::command().version(env!("CARGO_PKG_VERSION")).help_template(HELP_TEMPLATE);
    let command =
        command.disable_help_flag(true).disable_version_flag(true).args_override_self(true);
    <CommonFlags as clap::Args>::augment_args(command.max_term_width(100))
}

/// Parses the flags, runs the command, writes what it has to say, and returns the exit status.
pub fn main<Flags: Parser>(
    manual: &Manual,
    run: impl FnOnce(Flags, &mut Output) -> anyhow::Result<Outcome>,
) -> ExitCode {
    let mut command = command::<Flags>();
    let name = command.get_name().to_owned();
    let parsed = command.try_get_matches_from_mut(std::env::args_os()).and_then(|mut matches| {
        Ok((
            CommonFlags::from_arg_matches_mut(&mut matches)?,
            Flags::from_arg_matches_mut(&mut matches)?,
        ))
    });
    let (common, flags) = match parsed {
        Ok(parsed) => parsed,
        Err(error) => {
            // Parse again, now with the whole help and with arguments that are safe to echo.
            let escaped = std::env::args_os()
                .map(|argument| Text::from(argument.as_encoded_bytes()).to_string());
            let again =
                manual.complete_help(self::command::<Flags>()).try_get_matches_from(escaped);
            return usage(&name, &again.err().unwrap_or(error));
        }
    };

    let mut out = Output::new(name, common.color);
    let outcome = match common.generate {
        Some(what) => manual.generate(what, self::command::<Flags>(), &mut out),
        None => run(flags, &mut out),
    };
    match outcome.and_then(|outcome| out.flush().map(|()| outcome)) {
        Ok(outcome) => ExitCode::from(outcome as u8),
        Err(error) => {
            out.fatal(&error);
            TROUBLE.into()
        }
    }
}

/// What follows a flag. clap stops at the first slip, and some failures must still heed a flag.
pub fn value_despite_bad_usage(flag: &str) -> Option<OsString> {
    let mut arguments = std::env::args_os().take_while(|argument| argument != "--");
    let found =
        arguments.find(|word| word.split_once("=").map_or(&**word, |(name, _)| name) == flag)?;
    Some(
        found
            .split_once("=")
            .map_or_else(|| arguments.next().unwrap_or_default(), |(_, value)| value.into()),
    )
}

fn usage(name: &str, message: &clap::Error) -> ExitCode {
    match message.print() {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Output::new(name.into(), ColorChoice::Auto).fatal(&output::write_failure(error));
            TROUBLE.into()
        }
        _ if message.use_stderr() => TROUBLE.into(),
        _ => ExitCode::SUCCESS,
    }
}
