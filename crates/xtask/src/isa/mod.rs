//! Tasks around the AMDGPU instruction description.

mod compare;
mod deliberate;
mod listing;
mod llvm_mc;
mod missing;
pub mod samples;

use anyhow::{Context, Result, bail};
use objsmith_amdgpu_isa::{Isa, Modes, Processor};

#[derive(clap::Subcommand)]
pub enum Task {
    /// Print every form that a target has, with an example and its bytes
    List { target: Target },
    /// Print the instructions that llvm-mc-22 decodes and the description lacks
    Missing { targets: Vec<Target> },
    /// Assemble and decode varied instructions with both, and print where they differ
    Compare {
        targets: Vec<Target>,
        /// Lines for each target
        #[arg(long, default_value_t = 20_000)]
        lines: usize,
        #[arg(long, default_value_t = 0)]
        seed: u64,
        /// Only mnemonics that contain this
        #[arg(long, default_value = "")]
        only: String,
        /// Examples to print of each kind of difference
        #[arg(long, default_value_t = 3)]
        show: usize,
    },
    /// Write docs/targets.md
    Docs,
}

/// A processor with any features, as in `gfx1100,+wavefrontsize64,-real-true16`.
#[derive(Clone)]
pub struct Target {
    name: String,
    isa: Isa,
}

impl Target {
    fn is_decoded_by_llvm(&self) -> bool {
        self.isa.processor().version()[0] >= 8
    }
}

impl std::str::FromStr for Target {
    type Err = anyhow::Error;

    fn from_str(name: &str) -> Result<Target> {
        let mut parts = name.split(',');
        let processor = parts.next().and_then(Processor::from_name).context("unknown processor")?;
        let mut modes = Modes::default();
        for feature in parts {
            match feature {
                "+wavefrontsize32" => modes.wave32 = true,
                "+wavefrontsize64" => modes.wave64 = true,
                "+real-true16" | "-real-true16" => modes.true16 = Some(feature.starts_with('+')),
                _ => bail!("unknown feature {feature}"),
            }
        }
        Ok(Target { name: name.into(), isa: Isa::new(processor, modes) })
    }
}

/// One processor of each instruction set, and each mode once.
const DEFAULT_TARGETS: &str = "gfx600 gfx700 gfx803 gfx810 gfx900 gfx904 gfx906 gfx908 gfx90a gfx9-4-generic gfx942 gfx950 \
    gfx1010 gfx1012,+wavefrontsize64 gfx1013 gfx1030 gfx1100 gfx1100,+wavefrontsize64,-real-true16 gfx1150 gfx1200 \
    gfx1200,+wavefrontsize64,+real-true16 gfx1250 gfx1251,+real-true16";

fn or_default(targets: Vec<Target>) -> Result<Vec<Target>> {
    if targets.is_empty() { DEFAULT_TARGETS.split_whitespace().map(str::parse).collect() } else { Ok(targets) }
}

pub fn run(task: Task) -> Result<()> {
    match task {
        Task::List { target } => listing::print(&target),
        Task::Missing { targets } => missing::run(&or_default(targets)?),
        Task::Compare { targets, lines, seed, only, show } => {
            compare::run(&or_default(targets)?, &compare::Options { lines, seed, only, show })
        }
        Task::Docs => Ok(std::fs::write(listing::TARGETS_PAGE, listing::targets_page())?),
    }
}
