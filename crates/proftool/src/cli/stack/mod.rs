//! `proftool stack`.

mod records;
mod text;

use std::io::Write;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use clap::{Args, Subcommand};
use proftool_stack::{GraphDebugInfo, SourceLines, StackTrace, UserRule};

use crate::cli::print::{Format, notify};
use crate::output::units;

#[derive(Subcommand)]
pub(crate) enum Command {
    /// Print the stack that made a node of a graph, or list every node with its line
    #[command(before_help = "Try:\n  \
        proftool stack show saved_model/                     every node and the line that made it\n  \
        proftool stack show saved_model/ cond/Log            the stack of one node\n  \
        proftool stack show info.pb 'dense*' --source src/   several, quoting a copy of the code")]
    Show(ShowArguments),
}

#[derive(Args)]
pub(crate) struct ShowArguments {
    /// A GraphDebugInfo file, or a SavedModel's folder
    file: PathBuf,

    /// A node, a key of the form NODE@FUNCTION, or a pattern with * and ?
    node: Option<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    /// A folder that holds the source files, if they have moved
    #[arg(long, value_name = "DIR")]
    source: Vec<PathBuf>,

    /// Count files whose path contains this text as yours
    #[arg(long, value_name = "TEXT")]
    user_path: Vec<String>,

    /// Count files whose path contains this text as a library's
    #[arg(long, value_name = "TEXT")]
    library_path: Vec<String>,
}

/// A key and its trace.
type Entry<'a> = (&'a str, &'a StackTrace);

impl Command {
    pub(super) fn run(self, out: &mut dyn Write) -> Result<ExitCode> {
        let Self::Show(arguments) = self;
        arguments.show(out)?;
        Ok(ExitCode::SUCCESS)
    }
}

impl ShowArguments {
    fn show(&self, out: &mut dyn Write) -> Result<()> {
        let info = GraphDebugInfo::open(&self.file)?;
        ensure!(
            !info.is_empty(),
            "{}: the file is empty: not a GraphDebugInfo, or one of a graph with no traces",
            self.file.display()
        );
        for damage in info.damage() {
            notify("warning", format_args!("{} ({}): {damage}", damage.kind.name(), damage.count));
        }
        let (entries, rule, mut sources) = (self.select(&info)?, self.rule(), self.sources()?);
        match (self.format, &self.node) {
            (Format::Table, Some(_)) => text::write_stacks(out, &entries, &rule, &mut sources)?,
            (Format::Table, None) => text::write_origins(out, &entries, &rule, &mut sources)?,
            (Format::Json, _) => records::write_json(out, &entries, &rule, info.damage())?,
            (Format::Csv, _) => records::write_csv(out, &entries, &rule)?,
        }
        Ok(())
    }

    fn select<'a>(&self, info: &'a GraphDebugInfo) -> Result<Vec<Entry<'a>>> {
        let Some(node) = &self.node else { return Ok(info.iter().collect()) };
        let found = info.find(node);
        if found.is_empty() {
            let advice = match info.near_names(node).as_slice() {
                [] => format!("leave the name out to list its {}", units::counted(info.len() as u64, "node")),
                names => format!("did you mean {}?", names.join(", ")),
            };
            bail!("{}: no node matches \"{node}\"; {advice}", self.file.display());
        }
        Ok(found)
    }

    fn rule(&self) -> UserRule {
        let rule = self.user_path.iter().fold(UserRule::new(), |rule, part| rule.with_user_path(part));
        self.library_path.iter().fold(rule, |rule, part| rule.with_library_path(part))
    }

    fn sources(&self) -> Result<SourceLines> {
        if let Some(missing) = self.source.iter().find(|folder| !folder.is_dir()) {
            bail!("{}: not a folder; give --source the folder that holds the code", missing.display());
        }
        Ok(self.source.iter().fold(SourceLines::new(), SourceLines::with_folder))
    }
}
