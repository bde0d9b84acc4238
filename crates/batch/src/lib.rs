//! Seals batches, reports on them, and runs a command for each item. The rules are in `sealtrail_evidence::batch`.

mod claim;
mod runner;
mod scope;
mod seal;
mod status;

use std::io;
use std::path::{Path, PathBuf};

pub use runner::{Ending, Job, Template, run};
pub use scope::{Scope, read_text};
pub use seal::{Plan, Resume, seal};
use sealtrail_evidence::batch::BatchError;
use sealtrail_evidence::event::RunId;
use sealtrail_protocol::ClientError;
pub use status::{BatchStatus, report, status};

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Signer(#[from] ClientError),
    #[error(transparent)]
    Batch(#[from] BatchError),
    #[error("cannot use `{}`: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("line {line} of the scope {problem}")]
    Line { line: usize, problem: &'static str },
    #[error("the runner of batch `{0}` is still at work; wait for it or stop it, then resume")]
    RunnerLives(RunId),
    #[error(
        "`{{}}` is inside a script, where an item could be read as code; \
         pass it as an argument, as in: sh -c 'echo \"$1\"' sh {{}}"
    )]
    ItemInScript,
    #[error("cannot run commands: {0}")]
    Process(#[from] io::Error),
}

impl Error {
    fn at(path: &Path) -> impl Fn(io::Error) -> Self {
        move |cause| Self::File { path: path.to_owned(), cause }
    }
}
