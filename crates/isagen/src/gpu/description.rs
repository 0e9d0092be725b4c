//! Reads the description's statements, and expands its rows into one entry for each form of each instruction.

use std::collections::{BTreeMap, HashMap};

use super::layout::{Layout, deposit};
use super::signature::Signature;
use super::targets::{Nodes, Targets};
use super::valu;
use crate::description::{File, Line, Result};

/// A line that starts at the margin, with the indented lines under it.
struct Statement<'a> {
    line: Line<'a>,
    body: Vec<Line<'a>>,
}

#[derive(Default)]
pub struct Description<'a> {
    pub targets: Targets<'a>,
    pub layouts: Vec<Layout<'a>>,
    /// The kinds of operand that each class takes, each with the nodes on which it does.
    pub classes: HashMap<&'a str, Vec<(&'a str, Nodes)>>,
    /// Each type's format of constants, and its number of registers.
    pub types: HashMap<&'a str, (&'a str, u8)>,
    definitions: HashMap<&'a str, Vec<(Nodes, String)>>,
    shapes: HashMap<&'a str, Statement<'a>>,
    groups: Vec<Statement<'a>>,
}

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

impl Instructions<'_> {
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

impl<'a> Description<'a> {
    pub fn read(files: &'a [File]) -> Result<Description<'a>> {
        let mut statements: Vec<Statement> = Vec::new();
        for line in files.iter().flat_map(File::lines) {
            match statements.last_mut() {
                Some(statement) if line.indented => statement.body.push(line),
                _ => statements.push(Statement { line, body: Vec::new() }),
            }
        }
        // Everything else names nodes, so they come first, whichever file holds them.
        statements.sort_by_key(|statement| !matches!(statement.line.head().0, "node" | "feature"));
        let mut description = Description::default();
        statements.into_iter().try_for_each(|statement| description.add(statement))?;
        Ok(description)
    }

    fn add(&mut self, statement: Statement<'a>) -> Result<()> {
        let line = statement.line;
        let words: Vec<&str> = line.words().chain(statement.body.iter().flat_map(Line::words)).collect();
        match words[..] {
            ["node", ..] => self.targets.add_node(&line)?,
            ["feature", ..] => self.targets.add_feature(&line)?,
            ["processor", ..] => self.targets.add_processor(&line)?,
            ["layout", ..] => self.layouts.push(Layout::read(&line, &words, &self.targets)?),
            ["class", name, ref members @ ..] => {
                let members = members.iter().map(|member| self.targets.qualified(&line, member));
                self.classes.insert(name, members.collect::<Result<_>>()?);
            }
            ["type", name, format, registers] => _ = self.types.insert(name, (format, line.number(registers)? as u8)),
            ["define", name, set, ref text @ ..] => {
                self.definitions.entry(name).or_default().push((self.targets.set(&line, set)?, text.join(" ")));
            }
            ["shape", name, ..] => _ = self.shapes.insert(name, statement),
            ["form" | "use" | "valu", _, ..] => self.groups.push(statement),
            _ => return Err(line.error("unknown or incomplete statement")),
        }
        Ok(())
    }

    /// The layout `FIRST+SECOND` on one node. A later `layout` line overrides an earlier one.
    pub fn layout(&self, line: &Line, names: &str, node: Nodes) -> Result<Layout<'a>> {
        let mut whole: Option<Layout> = None;
        for name in names.split('+') {
            let part = self.layouts.iter().rfind(|layout| layout.name == name && layout.nodes & node != 0);
            let part = part.ok_or_else(|| line.error(format_args!("no layout {name} on {}", self.node_name(node))))?;
            match &mut whole {
                Some(whole) => whole.append(part),
                None => whole = Some(part.clone()),
            }
        }
        Ok(whole.unwrap_or_default())
    }

    pub fn node_name(&self, nodes: Nodes) -> &'a str {
        self.targets.nodes[nodes.trailing_zeros() as usize].name
    }

    /// Replaces each `$NAME` with an argument, or with its definition on `node`.
    fn substitute(&self, line: &Line, text: &str, arguments: &[(&str, &str)], node: Nodes) -> Result<String> {
        let mut parts = text.split('$');
        let mut result = parts.next().unwrap_or_default().to_owned();
        for part in parts {
            let end = part.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(part.len());
            let (name, rest) = part.split_at(end);
            if let Some((_, value)) = arguments.iter().find(|(parameter, _)| *parameter == name) {
                result += value;
            } else {
                let known = self.definitions.get(name).ok_or_else(|| line.error(format_args!("${name} is unknown")))?;
                let value = known.iter().rfind(|(nodes, _)| nodes & node != 0).map_or("", |(_, value)| value);
                let value = self.substitute(line, value, arguments, node)?;
                // In a call, the words of a definition must stay one argument.
                result += &if text.starts_with("use ") { value.replace(' ', "&") } else { value };
            }
            result += rest;
        }
        Ok(result)
    }

    /// Appends the text of each form that `text`, a form or a `use` of a shape, stands for on `node`.
    fn form_texts(&self, line: &Line<'a>, text: &str, node: Nodes, out: &mut Vec<(Line<'a>, String)>) -> Result<()> {
        let Some(call) = text.strip_prefix("use ") else {
            out.push((*line, text.replace('&', " ")));
            return Ok(());
        };
        let words: Vec<&str> = call.split_whitespace().collect();
        let shape = self.shapes.get(words[0]).ok_or_else(|| line.error(format_args!("no shape {}", words[0])))?;
        let parameters: Vec<&str> = shape.line.words().skip(2).collect();
        if words.iter().skip(1 + parameters.len()).any(|&word| word != "-") {
            return Err(line.error(format_args!("{} takes {} arguments", words[0], parameters.len())));
        }
        // A missing argument is `-`, which a form passes over.
        let values = words[1..].iter().copied().chain(std::iter::repeat("-"));
        let arguments: Vec<(&str, &str)> = parameters.into_iter().zip(values).collect();
        for form in &shape.body {
            let (set, text) = form.head();
            if self.targets.set(form, &self.substitute(form, set, &arguments, node)?)? & node != 0 {
                self.form_texts(form, &self.substitute(form, text, &arguments, node)?, node, out)?;
            }
        }
        Ok(())
    }

    /// The signatures that a group's rows have on `node`, each with what to add to the row's opcode.
    fn signatures(&self, header: &Line<'a>, node: Nodes) -> Result<Vec<(Signature, u64)>> {
        let texts = match header.head() {
            ("valu", _) => valu::forms(self, header, node)?,
            ("form", text) => vec![text.to_owned()],
            _ => vec![header.text.to_owned()],
        };
        let mut forms = Vec::new();
        for text in texts {
            self.form_texts(header, &self.substitute(header, &text, &[], node)?, node, &mut forms)?;
        }
        forms.iter().map(|(line, text)| Signature::read(self, line, text, node)).collect()
    }

    pub fn expand(&self) -> Result<Instructions<'a>> {
        let mut all = Instructions::default();
        let mut signature_ids: HashMap<Signature, usize> = HashMap::new();
        let mut form_ids: HashMap<(&str, usize, u128), usize> = HashMap::new();
        for group in &self.groups {
            let rows: Vec<Row> = group.body.iter().map(|line| self.row(line)).collect::<Result<_>>()?;
            for index in 0..self.targets.nodes.len() {
                let node = 1 << index;
                if rows.iter().all(|row| row.opcode(node).is_none()) {
                    continue;
                }
                for (signature, offset) in self.signatures(&group.line, node)? {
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
                        for (spelling, _) in row.spellings.iter().filter(|(_, nodes)| nodes & node != 0) {
                            let (spelling, variant) =
                                spelling.split_once('/').unwrap_or((spelling, &signature.variant));
                            if variant != signature.variant {
                                continue;
                            }
                            let empty = || vec![Vec::new(); self.targets.nodes.len()];
                            all.spellings.entry(spelling).or_insert_with(empty)[index].push(form);
                        }
                    }
                }
            }
        }
        all.sort(self.targets.nodes.len());
        Ok(all)
    }

    /// `MNEMONIC SET=OPCODE... [also ALIAS[/VARIANT][@SET]...]`
    fn row(&self, line: &Line<'a>) -> Result<Row<'a>> {
        let (name, rest) = line.head();
        let (opcodes, aliases) = rest.split_once("also ").unwrap_or((rest, ""));
        let mut row = Row { line: *line, name, opcodes: Vec::new(), spellings: vec![(name, !0)] };
        for word in opcodes.split_whitespace() {
            let (set, opcode) = word.split_once('=').ok_or_else(|| line.error("expected SET=OPCODE"))?;
            let opcode = if opcode == "-" { None } else { Some(line.number(opcode)?) };
            row.opcodes.push((self.targets.set(line, set)?, opcode));
        }
        for alias in aliases.split_whitespace() {
            row.spellings.push(self.targets.qualified(line, alias)?);
        }
        Ok(row)
    }
}

struct Row<'a> {
    line: Line<'a>,
    name: &'a str,
    opcodes: Vec<(Nodes, Option<u64>)>,
    spellings: Vec<(&'a str, Nodes)>,
}

impl Row<'_> {
    fn opcode(&self, node: Nodes) -> Option<u64> {
        self.opcodes.iter().rfind(|(nodes, _)| nodes & node != 0)?.1
    }
}
