//! Checks and measurements that need more than Rust: `cargo xtask interop`, `bench`, `lint` and `dist`.

mod bench;
mod conda;
mod dist;
mod interop;
mod lint;
mod memory;
mod postgres;
mod workspace;

use clap::Parser;

use crate::workspace::Workspace;

#[derive(Parser)]
enum Task {
    /// Test the release binary against other people's clients, servers and verifiers
    Interop(Selection),
    /// Time the release binary beside its peers
    Bench(Selection),
    /// Run the formatters, linters and type checkers
    Lint,
    /// Build the wheel, the npm packages and `verify.html` into `dist/`
    Dist {
        /// For Windows, not for this machine
        #[arg(long)]
        windows: bool,
    },
    /// Write the SDKs' types from the Rust ones
    Types,
}

#[derive(clap::Args)]
struct Selection {
    /// Run only those whose name starts with one of these
    names: Vec<String>,
    /// Also run the long checks and the largest inputs
    #[arg(long)]
    full: bool,
    /// Use this binary instead of building the release one
    #[arg(long)]
    binary: Option<std::path::PathBuf>,
}

impl Selection {
    fn includes(&self, name: &str) -> bool {
        self.names.is_empty() || self.names.iter().any(|prefix| name.starts_with(prefix))
    }

    fn workspace(&self) -> anyhow::Result<Workspace> {
        Workspace::new(self.binary.as_deref(), self.full)
    }
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        Task::Interop(selection) => interop::run(&selection),
        Task::Bench(selection) => bench::run(&selection),
        Task::Lint => lint::run(),
        Task::Dist { windows } => dist::run(windows),
        Task::Types => dist::types::write(),
    }
}
