//! Expands the description's rows into one entry for each form of each instruction.

use std::collections::{BTreeMap, HashMap};

use super::description::Description;
use super::layout::deposit;
use super::signature::Signature;
use super::targets::{Nodes, Targets};
use crate::description::{Line, Result};

/// One encoding of one instruction.
pub struct Form<'a> {
    pub line: Line<'a>,
    pub name: &'a str,
    pub signature: usize,
    /// The signature's bits, with the opcode.
    pub bits: u128,
    pub nodes: Nodes,
}

#[derive(Default)]
pub struct Instructions<'a> {
    pub signatures: Vec<Signature>,
    pub forms: Vec<Form<'a>>,
    /// For each mnemonic or alias, and each node, its forms in the order in which to try them.
    pub spellings: BTreeMap<&'a str, Vec<Vec<usize>>>,
}

impl<'a> Instructions<'a> {
    pub fn expand(description: &Description<'a>) -> Result<Self> {
        let (mut all, node_count) = (Instructions::default(), description.targets.nodes.len());
        let mut signature_ids: HashMap<Signature, usize> = HashMap::new();
        let mut form_ids: HashMap<(&str, usize, u128), usize> = HashMap::new();
        for group in &description.groups {
            let rows: Vec<Row> =
                group.body.iter().map(|line| Row::read(&description.targets, line)).collect::<Result<_>>()?;
            for index in 0..node_count {
                let node = 1 << index;
                if rows.iter().all(|row| row.opcode(node).is_none()) {
                    continue;
                }
                for (signature, offset) in description.signatures(&group.line, node)? {
                    let id = *signature_ids.entry(signature).or_insert_with_key(|signature| {
                        all.signatures.push(signature.clone());
                        all.signatures.len() - 1
                    });
                    let signature = &all.signatures[id];
                    for (row, opcode) in rows.iter().filter_map(|row| Some((row, row.opcode(node)? + offset))) {
                        let too_wide = || row.line.error(format_args!("{opcode:#x} does not fit the opcode field"));
                        let bits = signature.bits | deposit(&signature.opcode, opcode).ok_or_else(too_wide)?;
                        let form = *form_ids.entry((row.name, id, bits)).or_insert_with(|| {
                            all.forms.push(Form { line: row.line, name: row.name, signature: id, bits, nodes: 0 });
                            all.forms.len() - 1
                        });
                        all.forms[form].nodes |= node;
                        for spelling in row.spellings(node, &signature.variant) {
                            all.spellings.entry(spelling).or_insert_with(|| vec![Vec::new(); node_count])[index]
                                .push(form);
                        }
                    }
                }
            }
        }
        all.sort(node_count);
        Ok(all)
    }

    /// Puts side by side the forms and the signatures that one processor has, so that a run touches few pages.
    fn sort(&mut self, node_count: usize) {
        let older_half: Nodes = (1 << (node_count / 2)) - 1;
        let key = |nodes: Nodes| (nodes & older_half == 0, nodes);
        let mut users = vec![0; self.signatures.len()];
        self.forms.iter().for_each(|form| users[form.signature] |= form.nodes);
        let new_ids = sort_by_key(&mut self.signatures, |id, _| key(users[id]));
        self.forms.iter_mut().for_each(|form| form.signature = new_ids[form.signature]);
        let new_ids = sort_by_key(&mut self.forms, |_, form| (key(form.nodes), form.name));
        self.spellings.values_mut().flatten().flatten().for_each(|id| *id = new_ids[*id]);
    }
}

/// Sorts by a key of each item's index and itself, and gives the new index for each old one.
fn sort_by_key<T, K: Ord>(items: &mut Vec<T>, key: impl Fn(usize, &T) -> K) -> Vec<usize> {
    let mut numbered: Vec<(usize, T)> = items.drain(..).enumerate().collect();
    numbered.sort_by_key(|(id, item)| key(*id, item));
    let mut new_ids = vec![0; numbered.len()];
    numbered.iter().enumerate().for_each(|(new, &(old, _))| new_ids[old] = new);
    items.extend(numbered.into_iter().map(|(_, item)| item));
    new_ids
}

struct Row<'a> {
    line: Line<'a>,
    name: &'a str,
    opcodes: Vec<(Nodes, Option<u64>)>,
    spellings: Vec<(&'a str, Nodes)>,
}

impl<'a> Row<'a> {
    /// `MNEMONIC SET=OPCODE... [also ALIAS[/VARIANT][@SET]...]`
    fn read(targets: &Targets, line: &Line<'a>) -> Result<Self> {
        let (name, rest) = line.head();
        let (opcodes, aliases) = rest.split_once("also ").unwrap_or((rest, ""));
        let mut row = Row { line: *line, name, opcodes: Vec::new(), spellings: vec![(name, !0)] };
        for word in opcodes.split_whitespace() {
            let (set, opcode) = word.split_once('=').ok_or_else(|| line.error("expected SET=OPCODE"))?;
            let opcode = if opcode == "-" { None } else { Some(line.number(opcode)?) };
            row.opcodes.push((targets.set(line, set)?, opcode));
        }
        for alias in aliases.split_whitespace() {
            row.spellings.push(targets.qualified(line, alias)?);
        }
        Ok(row)
    }

    fn opcode(&self, node: Nodes) -> Option<u64> {
        self.opcodes.iter().rfind(|(nodes, _)| nodes & node != 0)?.1
    }

    /// The mnemonic and the aliases that stand for one variant on `node`.
    fn spellings(&self, node: Nodes, variant: &str) -> impl Iterator<Item = &'a str> {
        self.spellings.iter().filter(move |(_, nodes)| nodes & node != 0).filter_map(move |&(spelling, _)| {
            spelling.split_once('/').map_or(Some(spelling), |(spelling, own)| (own == variant).then_some(spelling))
        })
    }
}
