//! The commands, grouped by the part of the product that they drive.

mod capture;
mod demo;
mod evidence;
mod gateway;
mod hooks;
pub mod manual;
mod policy;
mod sdk;
mod signer;
mod story;
mod trail;
mod viewer;

use crate::output::{Outcome, Output};

#[derive(clap::Subcommand)]
#[command(defer = true)]
pub enum Command {
    #[command(flatten)]
    Demo(demo::Command),
    #[command(flatten)]
    Capture(capture::Command),
    #[command(flatten)]
    Hooks(hooks::Command),
    #[command(flatten)]
    Gateway(gateway::Command),
    #[command(flatten)]
    Story(story::Command),
    #[command(flatten)]
    Viewer(viewer::Command),
    #[command(flatten)]
    Evidence(evidence::Command),
    #[command(flatten)]
    Signer(signer::Command),
    #[command(flatten)]
    Policy(policy::Command),
    #[command(flatten)]
    Trail(trail::Command),
    #[command(flatten)]
    Manual(manual::Command),
    #[command(hide = true)]
    Sdk(sdk::Sdk),
}

impl Command {
    pub fn run(self, output: Output) -> Outcome {
        match self {
            Self::Demo(command) => command.run(output),
            Self::Capture(command) => command.run(output),
            Self::Hooks(command) => command.run(output),
            Self::Gateway(command) => command.run(output),
            Self::Story(command) => command.run(output),
            Self::Viewer(command) => command.run(output),
            Self::Evidence(command) => command.run(output),
            Self::Signer(command) => command.run(output),
            Self::Policy(command) => command.run(output),
            Self::Trail(command) => command.run(output),
            Self::Manual(command) => command.run(),
            Self::Sdk(command) => command.run(),
        }
    }
}
