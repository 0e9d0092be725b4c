//! Finds the mistakes in an AMD GPU code object that would show at link, load or run time.
//!
//! The flow crate decodes what control can reach. `hazards` holds that code against the rules in `rules/`, `resources` and
//! `launch` hold it against its kernels' descriptors, and `declarations` and `references` read the rest of the file. Source
//! is checked by way of its object.

mod declarations;
mod encoding;
mod guards;
mod hazards;
mod launch;
mod references;
mod report;
mod resources;
mod rule_book;
mod rules;
mod waits;

pub use guards::Guards;
use objsmith_amdgpu::Setting;
use objsmith_amdgpu::code_object::CodeObject;
use objsmith_amdgpu_flow::Program;
use objsmith_amdgpu_isa::Isa;
use objsmith_base::finding::Finding;
use objsmith_obj::ReadError;
use report::Report;
pub use report::{Certainty, Detail, RULES, RegisterCount, RegisterCounts, Remedy};
pub use rule_book::{Hazard, RuleBook};
use rules::Rules;
pub use waits::awaited;

#[derive(Clone, Copy, Debug, Default)]
pub struct Settings {
    /// The instruction set of the source, if there is one. An object does not say which wave size the code outside its
    /// kernels has.
    pub assembled_for: Option<Isa>,
    /// Leaves out the rules that rest only on a compiler's caution.
    pub skips_caution: bool,
    /// Goes on from each finding as if its guards were there, so that all the guards together are the fewest.
    pub plans_guards: bool,
    /// Asks for waits for 0, which are slower but fewer.
    pub waits_for_all: bool,
    /// Takes every read of LDS to need every load into LDS before it.
    pub takes_lds_to_overlap: bool,
    /// Also reports the waits that are stronger than any register needs.
    pub tightens: bool,
    /// Reads only the code that the kernel with this index reaches.
    pub only_kernel: Option<usize>,
}

fn rules_for(object: &CodeObject, settings: &Settings) -> Rules {
    let release = settings.assembled_for.map(|isa| isa.llvm());
    Rules::of(object.gpu.name(), object.gpu.xnack == Setting::On, release, settings.skips_caution)
}

/// The findings, in the order of their places.
pub fn check(object: &CodeObject, settings: &Settings) -> Result<Vec<(Finding, Detail)>, ReadError> {
    let mut report = Report::new(object);
    declarations::check(object, &mut report);
    references::check(object, &mut report);
    if object.gpu.processor.is_some() {
        let mut rules = rules_for(object, settings);
        let check = |program: &Program| {
            let code = rules.apply_to(program);
            encoding::check(&code, &mut report);
            hazards::counters::check(&code, settings, &mut report);
            hazards::distances::check(&code, settings, &mut report);
            resources::check(&code, &mut report);
            launch::check(&code, &mut report);
            if settings.tightens {
                waits::report_strong(&code, &mut report);
            }
        };
        let is_wave32 = settings.assembled_for.map(|isa| isa.is_wave32());
        if let Some(index) = settings.only_kernel {
            [Program::of_kernel(object, index)].iter().for_each(check);
        } else if settings.tightens {
            // Whether a wait is needed depends on every caller, so the code is read whole.
            [Program::whole(object, is_wave32)].iter().for_each(check);
        } else {
            Program::each_part(object, is_wave32, check);
        }
    }
    report.finish()
}
