//! The objects in an input file: the file itself, or the code objects that its offload bundles hold.

use objsmith_base::text::printable;
use objsmith_obj::bundle::{self, Entry, LARGEST_DECOMPRESSED};
use objsmith_obj::elf::consts::{SHT_DYNSYM, SHT_SYMTAB};
use objsmith_obj::{Format, ReadError, elf};

use super::{Failure, Outcome, parallel};

/// Enough to keep the cores busy, and few enough to bound the memory that they take when decompressed.
const BUNDLES_AT_ONCE: usize = 8;

#[derive(clap::Args, Clone)]
#[command(next_help_heading = "Choosing code objects in a bundle or host library")]
pub struct Selection {
    /// Only the code object with this number, as `bundle list` shows it
    #[arg(long, value_name = "N")]
    entry: Option<usize>,
    /// Only those for this processor or target id, such as gfx90a or gfx90a:xnack+
    #[arg(long, value_name = "ID")]
    target: Option<String>,
    /// Only those that define this kernel
    #[arg(long, value_name = "NAME")]
    pub kernel: Option<String>,
    /// The most bytes that one compressed bundle may hold
    #[arg(long, value_name = "BYTES", default_value_t = LARGEST_DECOMPRESSED)]
    pub max_decompressed: u64,
}

/// Where in a file's bundles a code object is.
#[derive(Clone)]
pub struct Origin {
    /// Counted over all the bundles.
    pub number: usize,
    pub bundle: usize,
    /// Among the code objects of its bundle.
    pub index: usize,
    pub id: String,
    pub target: String,
}

pub struct Input<'a> {
    /// The file's name, followed for a bundled object by its number and target.
    pub name: String,
    pub origin: Option<Origin>,
    pub data: &'a [u8],
}

pub fn unreadable(name: &str, error: ReadError) -> Failure {
    Failure::Error(format!("{name}: {error}"))
}

impl Selection {
    fn takes(&self, origin: &Origin, data: &[u8]) -> bool {
        let is_for = |wanted: &String| {
            origin.target.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with(':'))
        };
        self.entry.is_none_or(|number| number == origin.number)
            && self.target.as_ref().is_none_or(is_for)
            && self.kernel.as_ref().is_none_or(|kernel| defines(data, kernel))
    }

    /// Runs `work` on each chosen object, on every core, and hands the results to `sink` in order.
    pub fn each_object<T: Send>(
        &self,
        name: &str,
        data: &[u8],
        work: impl Fn(Input) -> Outcome<T> + Sync,
        mut sink: impl FnMut(T) -> Outcome,
    ) -> Outcome {
        if let Some(format @ (Format::Archive | Format::Bitcode)) = Format::of(data) {
            let remedy =
                if format == Format::Archive { "take its objects out with `ar x`" } else { "compile it first" };
            return Err(Failure::Error(format!("{name} is {format}; {remedy}")));
        }
        if !bundle::holds_bundles(data) {
            return match &self.kernel {
                _ if self.entry.is_some() || self.target.is_some() => {
                    Err(Failure::Usage(format!("{name} holds no offload bundle to choose from")))
                }
                Some(kernel) if !defines(data, kernel) => {
                    Err(Failure::Error(format!("{name} does not define '{kernel}'")))
                }
                _ => sink(work(Input { name: name.into(), origin: None, data })?),
            };
        }
        let stored = bundle::find(data).map_err(|error| unreadable(name, error))?;
        let (mut number, mut chosen) = (0, 0);
        for (first, group) in (0..).step_by(BUNDLES_AT_ONCE).zip(stored.chunks(BUNDLES_AT_ONCE)) {
            let opened = parallel::map(group, None, |bundle| bundle.open(self.max_decompressed));
            let opened = opened.into_iter().collect::<Result<Vec<_>, _>>().map_err(|error| unreadable(name, error))?;
            let mut objects: Vec<(Origin, Entry)> = Vec::new();
            for (bundle, contents) in (first..).zip(&opened) {
                for (index, entry) in contents.code_objects().enumerate() {
                    objects.push((
                        Origin { number, bundle, index, id: printable(entry.id), target: printable(entry.target()) },
                        entry,
                    ));
                    number += 1;
                }
            }
            let run = |(origin, entry): &(Origin, Entry)| {
                let name = format!("{name}[{}:{}]", origin.number, origin.target);
                self.takes(origin, entry.data)
                    .then(|| work(Input { name, origin: Some(origin.clone()), data: entry.data }))
            };
            let results: Vec<Outcome<T>> = parallel::map(&objects, None, run).into_iter().flatten().collect();
            chosen += results.len();
            results.into_iter().try_for_each(|result| sink(result?))?;
            if self.entry.is_some_and(|wanted| wanted < number) {
                break;
            }
        }
        if chosen == 0 && (self.entry.is_some() || self.target.is_some() || self.kernel.is_some()) {
            return Err(Failure::Error(format!("no code object in {name} matches: see `objsmith bundle list`")));
        }
        Ok(())
    }

    /// The only chosen object of a file: its name, its origin and its bytes.
    pub fn one_of(&self, name: &str, data: &[u8]) -> Outcome<(String, Option<Origin>, Vec<u8>)> {
        let mut found = None;
        let copy = |input: Input| Ok((input.name, input.origin, input.data.to_vec()));
        self.each_object(name, data, copy, |object| match found.replace(object) {
            Some(_) => Err(Failure::Usage(format!(
                "{name} holds several code objects: choose one with --entry, --target or --kernel (see `objsmith bundle list`)"
            ))),
            None => Ok(()),
        })?;
        found.ok_or_else(|| Failure::Error(format!("{name} holds no code object")))
    }
}

fn defines(data: &[u8], kernel: &str) -> bool {
    let is_it = |symbol: &elf::Symbol| {
        symbol.is_defined() && symbol.name.strip_suffix(b".kd").unwrap_or(symbol.name) == kernel.as_bytes()
    };
    let in_table = |file: &elf::File, kind| file.symbols(kind).is_ok_and(|symbols| symbols.iter().any(is_it));
    elf::File::parse(data).is_ok_and(|file| in_table(&file, SHT_DYNSYM) || in_table(&file, SHT_SYMTAB))
}
