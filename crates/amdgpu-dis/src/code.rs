//! Instructions, with a name in place of each distance and each relocated literal.

use std::collections::BTreeMap;

use objsmith_amdgpu::{Gpu, System};
use objsmith_amdgpu_flow::pc::saves_pc;
use objsmith_amdgpu_isa::{ANY_SYMBOL, Control, Family, Inst, Isa, Substitute};
use objsmith_base::scan::fetch_ahead;
use objsmith_base::text::push_hex;
use objsmith_obj::elf::consts::*;

use crate::alike::Alike;
use crate::kernels::is_filler;
use crate::pc::Address;
use crate::relocations::Field;
use crate::templates::{Line, TemplateId};
use crate::{Disassembler, Mark, Place};

/// A run of filler at least this long becomes one `.fill`.
const LONG_FILLER: usize = 8;
/// How many instructions are looked at to learn what their compiler puts in unused fields.
const SAMPLE: usize = 2000;

/// From gfx11 on, code may name the halves of registers, and that syntax can say all that the other can.
fn isa_of(gpu: &Gpu) -> Isa {
    let mut isa = gpu.isa_with(Some(gpu.major() >= 11));
    isa.reads_own_text = true;
    isa
}

/// Whether an instruction reads or sets the PC, so that its text depends on where it is.
fn steers(inst: &Inst) -> bool {
    !matches!(inst.usual_effects().control, Control::Next | Control::End | Control::Trap) || saves_pc(inst.opcode())
}

/// Text for an instruction's branch target or literal.
struct Operand<'a>(Option<&'a [u8]>);

impl Substitute for Operand<'_> {
    fn address(&self, out: &mut Vec<u8>) -> bool {
        self.0.inspect(|text| out.extend_from_slice(text)).is_some()
    }
}

/// The state of a walk through one section's code.
pub struct Walk {
    pub section: usize,
    pub isa: Isa,
    /// What is already known of the literals ahead, by the offset of their instruction.
    pub ahead: BTreeMap<u64, Literal>,
    /// The last address that was made, until a jump takes it or another is made.
    pub latest: Option<Address>,
    inst: Inst,
    scratch: Inst,
}

impl Walk {
    /// Prints the current instruction, unless no text assembles to its bits.
    fn print(&mut self, operand: Option<&[u8]>, out: &mut Vec<u8>) -> bool {
        self.isa.print_exact(&self.inst, &mut self.scratch, &Operand(operand), out)
    }

    /// Prints it between two directives, if only another release of LLVM takes it.
    fn print_in_other_release(&mut self, operand: Option<&[u8]>, out: &mut Vec<u8>) -> bool {
        self.isa.in_each_release().skip(1).any(|other| {
            let mut text = format!(".objsmith_llvm {}\n\t", other.llvm()).into_bytes();
            let is_printed = other.print_exact(&self.inst, &mut self.scratch, &Operand(operand), &mut text);
            if is_printed {
                out.extend(text.into_iter().chain(format!("\n\t.objsmith_llvm {}", self.isa.llvm()).bytes()));
            }
            is_printed
        })
    }
}

pub enum Literal {
    Expression(Vec<u8>),
    /// It has a relocation, and is added to the PC that was saved at this offset.
    Relocated(u64),
}

impl Disassembler<'_, '_> {
    pub(crate) fn state_code(&mut self) {
        if self.gpu.r600.is_some() {
            return;
        }
        let sections = self.part_indices(|part| part.is_code());
        if let Some(kernel) = self.kernels.iter().min_by_key(|kernel| kernel.entry) {
            self.gpu.set_wave32(kernel.wave32);
        }
        self.unused_source = sections
            .iter()
            .max_by_key(|&&section| self.part(section).section.size)
            .map_or(0, |&section| self.usual_filler(section));
        self.choose_release();
        // Where decoding starts afresh, and how far each data object goes.
        let mut starts = BTreeMap::new();
        for (place, symbol) in self.entries.iter().filter_map(|entry| Some((entry.place()?, entry.symbol))) {
            if matches!(symbol.kind, STT_FUNC | STT_OBJECT) && self.part(place.0).is_code() {
                let data_size: &mut u64 = starts.entry(place).or_default();
                *data_size = if symbol.kind == STT_OBJECT { symbol.size.max(*data_size) } else { *data_size };
            }
        }
        let waves: BTreeMap<Place, bool> =
            self.kernels.iter().filter_map(|kernel| Some((kernel.entry?, kernel.wave32))).collect();
        starts.extend(waves.keys().map(|&place| (place, 0)));
        let callable = self.callable_places();
        let mut gpu = self.gpu.clone();
        let mut alike_by_wave_size = [None, None];
        for section in sections {
            let mut walk = Walk {
                section,
                isa: isa_of(&gpu),
                ahead: BTreeMap::new(),
                latest: None,
                inst: Inst::default(),
                scratch: Inst::default(),
            };
            let (size, mut offset) = (self.part(section).section.size, 0);
            while offset < size {
                let place = (section, offset);
                if let Some(&wave32) = waves.get(&place).filter(|&&wave32| wave32 != gpu.wave32 && gpu.major() >= 10) {
                    gpu.set_wave32(wave32);
                    self.mark(
                        place,
                        Mark::Line(format!("\t.objsmith_wavefront_size {}\n", if wave32 { 32 } else { 64 })),
                    );
                }
                walk.isa = isa_of(&gpu);
                walk.isa.unused_source = self.unused_source;
                let structures = &self.part(section).structures;
                let covered = structures.range(..=offset).next_back().map_or(0, |(_, item)| item.offset + item.size);
                let data_end = offset.saturating_add(starts.get(&place).copied().unwrap_or(0));
                let next_start = starts
                    .range((section, offset + 1)..(section, size.max(offset + 1)))
                    .next()
                    .map_or(size, |(place, _)| place.1);
                let end = structures.range(offset..).next().map_or(size, |(&start, _)| start).min(next_start);
                let alike =
                    alike_by_wave_size[usize::from(walk.isa.is_wave32())].get_or_insert_with(|| Alike::new(size));
                offset = match covered.max(data_end).max(offset.next_multiple_of(4)) {
                    after if after > offset => after,
                    _ => self.state_run(&mut walk, alike, offset, end),
                };
                for &entry in callable.range(place..(section, offset)).filter(|entry| !waves.contains_key(entry)) {
                    self.doubts.add_entry(walk.isa, entry);
                }
            }
            self.doubt_latest(&mut walk);
        }
        self.pin_doubts();
    }

    /// Source for what a newer release wrote names that release's triple, and so needs fewer directives of ours.
    fn choose_release(&mut self) {
        let mut newer = self.gpu.clone();
        newer.use_versioned_triple();
        let has_its_filler = self.unused_source != 0 && self.unused_source == newer.isa().unused_source;
        let is_its_work = newer.llvm == self.gpu.llvm || has_its_filler && self.gpu.system == System::Hsa;
        if is_its_work && newer.identity() == self.gpu.identity() {
            self.gpu = newer;
        }
    }

    fn usual_filler(&self, section: usize) -> u16 {
        let (isa, mut inst, mut code) = (isa_of(&self.gpu), Inst::default(), self.part(section).section.data);
        let mut counts = [0u32; 512];
        for _ in 0..if self.gpu.major() >= 10 { SAMPLE } else { 0 } {
            let decoded = isa.decode(code, &mut inst);
            inst.unused_source().filter(|_| decoded).into_iter().for_each(|filler| counts[usize::from(filler)] += 1);
            code = code.get(if decoded { inst.bytes().len() } else { 4 }..).unwrap_or_default();
        }
        (0..512).rev().max_by_key(|&filler| counts[usize::from(filler)]).unwrap_or(0)
    }

    /// States the code from `offset` to `end`, and returns `end`.
    fn state_run(&mut self, walk: &mut Walk, alike: &mut Alike, mut offset: u64, end: u64) -> u64 {
        let (section, data) = (walk.section, self.part(walk.section).section.data);
        let mut lines = std::mem::take(&mut self.part_mut(section).instructions);
        if lines.is_empty() {
            lines.reserve(data.len() / 5);
        }
        let next_relocation = |this: &Self, from: u64| {
            this.part(section).relocations.range(from..).next().map_or(u64::MAX, |(&at, _)| at)
        };
        let mut relocation = next_relocation(self, offset);
        loop {
            if walk.ahead.is_empty() {
                offset = state_known(&walk.isa, alike, &data[..end.min(relocation) as usize], offset, &mut lines);
            }
            let code = &data[offset as usize..end as usize];
            if code.len() < 4 {
                break;
            }
            let template = self.state_line(walk, alike, code, offset, relocation - offset);
            let line = template.map(|template| Line { offset: offset as u32, template });
            offset = line.map_or(offset + 4, |line| self.templates.end_of(line));
            lines.extend(line);
            if relocation < offset {
                relocation = next_relocation(self, offset);
            }
        }
        self.part_mut(section).instructions = lines;
        end
    }

    /// States what starts `code`, which has a relocation after `unrelocated` bytes. `None` leaves a word as data.
    #[inline(never)]
    fn state_line(
        &mut self,
        walk: &mut Walk,
        alike: &mut Alike,
        code: &[u8],
        offset: u64,
        unrelocated: u64,
    ) -> Option<TemplateId> {
        let (mut size, mut may_repeat) = (4, false);
        if let Some((word, count)) = long_filler(&code[..unrelocated.min(code.len() as u64) as usize]) {
            size *= count;
            self.templates.text.extend(format!("\t.fill {count}, 4, {word:#x}").bytes());
        } else if walk.isa.decode(code, &mut walk.inst) {
            size = walk.inst.bytes().len();
            let is_relocated = unrelocated < size as u64;
            may_repeat = !is_relocated && walk.ahead.is_empty() && !steers(&walk.inst);
            let operand = if may_repeat { None } else { self.operand(walk, (walk.section, offset), is_relocated) };
            let text = &mut self.templates.text;
            text.push(b'\t');
            if !walk.print(operand.as_deref(), text) {
                may_repeat = false;
                if !walk.print_in_other_release(operand.as_deref(), text) {
                    push_words(walk.inst.bytes(), text);
                    text.extend(b" // breaks a rule of the hardware: ");
                    walk.isa.print(&walk.inst, &(), text);
                }
            }
        } else if unrelocated == 0 {
            // Data can state the relocation itself.
            return None;
        } else {
            self.templates.text.push(b'\t');
            push_words(&code[..4], &mut self.templates.text);
            self.templates.text.extend(b" // not an instruction");
        }
        self.templates.text.push(b'\n');
        if !may_repeat {
            return Some(self.templates.finish(size as u32));
        }
        let (template, shape) = self.templates.finish_for_alike(&walk.isa, &walk.inst);
        if let Some(shape) = shape {
            alike.add(&walk.isa, code, &shape, template);
        }
        Some(template)
    }

    /// What to write for the branch target or the literal of the instruction at `place`.
    fn operand(&mut self, walk: &mut Walk, place: Place, is_relocated: bool) -> Option<Vec<u8>> {
        let inst = walk.inst.clone();
        match inst.usual_effects().control {
            Control::Next if saves_pc(inst.opcode()) => self.follow_pc(walk, &inst.instruction(&walk.isa), place),
            Control::Call | Control::IndirectCall | Control::Jump => {
                self.follow_jump(walk, &inst.instruction(&walk.isa), place)
            }
            Control::RelativeJump if !is_relocated => return self.jump_target(walk, &inst, place),
            _ => {}
        }
        if let Some(words) = inst.branch_offset() {
            return self.branch_target(walk, &inst, place, words);
        }
        walk.ahead = walk.ahead.split_off(&place.1);
        let pc = match walk.ahead.remove(&place.1) {
            Some(Literal::Expression(text)) => return Some(text),
            Some(Literal::Relocated(pc)) => Some(pc),
            None => None,
        };
        let (offset, size) = inst.literal_place().filter(|_| is_relocated && !self.linked)?;
        let field = (place.0, place.1 + offset as u64);
        let text = takes_symbol(&walk.isa, &inst)
            .then(|| self.reference(field, Field::Literal { size: size as u8, pc, start: place.1 }))??;
        self.part_mut(place.0).relocations.remove(&field.1);
        Some(text)
    }

    fn branch_target(&mut self, walk: &mut Walk, inst: &Inst, place: Place, words: i16) -> Option<Vec<u8>> {
        if self.part(place.0).relocations.contains_key(&place.1) {
            let printable = walk.isa.print_exact(inst, &mut walk.scratch, &(), &mut Vec::new());
            let text = printable.then(|| self.reference(place, Field::Branch))??;
            self.part_mut(place.0).relocations.remove(&place.1);
            return Some(text);
        }
        match self.place(place.0, (place.1 + 4).wrapping_add_signed(4 * i64::from(words))) {
            Some(_) if words == 0x3f && self.gpu.has_branch_3f_bug() && inst.family() == Family::Sopp => {
                self.pin(place, "with a label, the assembler would add a no-op after this branch");
                None
            }
            Some(target) => Some(self.name_of(target, |entry| entry.is_local())),
            None => {
                self.pin(place, "the branch leaves its section");
                None
            }
        }
    }
}

/// States the instructions from `offset` on that are like earlier ones, and returns where they end. This is the hottest
/// loop.
#[inline(never)]
fn state_known(isa: &Isa, alike: &Alike, data: &[u8], offset: u64, lines: &mut Vec<Line>) -> u64 {
    let mut code = &data[offset as usize..];
    while long_filler(code).is_none()
        && let Some((template, size)) = alike.find(isa, code)
    {
        lines.push(Line { offset: (data.len() - code.len()) as u32, template });
        fetch_ahead(code, 0);
        code = &code[size..];
    }
    (data.len() - code.len()) as u64
}

/// The word that starts `code` and how often it comes, if that run is worth a `.fill`.
#[inline(always)]
fn long_filler(code: &[u8]) -> Option<(u32, usize)> {
    let first = code.first_chunk::<4>()?;
    let word = Some(u32::from_le_bytes(*first)).filter(|&word| is_filler(word))?;
    let count = code.as_chunks().0.iter().take_while(|&other| other == first).count();
    (count >= if word == 0 { 2 } else { LONG_FILLER }).then_some((word, count))
}

fn push_words(bytes: &[u8], out: &mut Vec<u8>) {
    for (index, word) in bytes.as_chunks().0.iter().enumerate() {
        out.extend(if index == 0 { &b".long "[..] } else { b", " });
        push_hex(out, u32::from_le_bytes(*word).into(), 8);
    }
}

/// Whether the instruction keeps its encoding with an expression in place of its literal.
pub fn takes_symbol(isa: &Isa, inst: &Inst) -> bool {
    let (mut text, mut again) = (Vec::new(), Inst::default());
    let Some((offset, size)) = inst.literal_place() else { return false };
    if !isa.print_exact(inst, &mut again, &Operand(Some(ANY_SYMBOL)), &mut text) {
        return false;
    }
    isa.parse_plain(&text, &mut again).is_ok()
        && again.fixup().is_some_and(|fixup| usize::from(fixup.offset) == offset)
        && again.bytes() == [&inst.bytes()[..offset], &[0; 8][..size]].concat()
}
