//! The text form of a nest, for people to read. It shows every instruction, but only some of the notes.

use std::fmt::{self, Display, Formatter};

use super::{Array, ArrayId, Fold, For, Inst, Nest, Notes, Scalar, ScalarId, Selection, Site, Stmt, Value};

impl Display for Nest {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        // The instructions, with their origins, originals, lines and speculation, are printed where they run.
        let Nest { name, arrays, scalars, accumulators, body, notes, vouched, serial, passed_limit, .. } = self;
        let Notes { file, lines: _, unrolled, results, assigned, fast_math, .. } = notes;
        let [serial, fast_math] = [flag(*serial, "serial"), flag(*fast_math, "fast_math")];
        let vouched = flag(*vouched > 0, &format!("{vouched} levels vouched for"));
        writeln!(f, "nest {name:?} in {file:?}{serial}{fast_math}{vouched}")?;
        passed_limit.iter().try_for_each(|limit| writeln!(f, "for the host only: {limit}"))?;
        unrolled.iter().try_for_each(|line| writeln!(f, "the loop in line {line} is unrolled"))?;
        for (id, Array { name, rank, element, parts, written, exclusive }) in arrays.iter().enumerate() {
            let [written, exclusive] = [flag(*written, "written"), flag(*exclusive, "exclusive")];
            writeln!(f, "{} = {name:?}: {rank} axes of {parts} x {element}{written}{exclusive}", ArrayId(id))?;
        }
        scalars.iter().enumerate().try_for_each(|(id, scalar)| writeln!(f, "{} = {scalar}", ScalarId(id)))?;
        for (id, ((fold, ty), name)) in accumulators.iter().zip(results).enumerate() {
            writeln!(f, "r{id} = {name:?}: {fold} of {ty}")?;
        }
        for Selection { comparison, key, members, rank } in &self.selections {
            writeln!(f, "r{key} selects {members:?} by {}, with the rank r{rank}", comparison.name())?;
        }
        assigned.iter().try_for_each(|(word, ty)| writeln!(f, "hands back word {word}: {ty}"))?;
        self.print_body(f, body, 0, &mut 0)
    }
}

fn flag(is_set: bool, text: &str) -> String {
    if is_set { format!(", {text}") } else { String::new() }
}

impl Nest {
    /// `line` holds the source line of the last instruction that was printed.
    fn print_body(&self, f: &mut Formatter<'_>, body: &[Stmt], depth: usize, line: &mut usize) -> fmt::Result {
        let indent = "  ".repeat(depth);
        for stmt in body {
            if let Stmt::Inst(value) | Stmt::For(For { index: value, .. }) | Stmt::Block(value, _) = stmt
                && std::mem::replace(line, self.line(*value)) != *line
            {
                writeln!(f, "{indent}line {line}")?;
            }
            let head = match stmt {
                Stmt::Inst(value) => self.instruction(*value),
                Stmt::Break(target) => format!("break {target}"),
                Stmt::If(condition, ..) => format!("if {condition}"),
                Stmt::For(For { index, start, end, inclusive, unordered_sums, body: _ }) => {
                    let (ty, dots) = (self.ty(*index), if *inclusive { "..=" } else { ".." });
                    let sums: String = unordered_sums.iter().map(|var| format!(", unordered {var}")).collect();
                    format!("for {index}: {ty} in {start}{dots}{end}{sums}")
                }
                Stmt::Repeat(_) => "repeat".to_owned(),
                Stmt::Block(label, _) => format!("block {label}"),
            };
            writeln!(f, "{indent}{head}")?;
            for (position, inner) in stmt.bodies().enumerate().filter(|(_, inner)| !inner.is_empty()) {
                if position > 0 {
                    writeln!(f, "{indent}else")?;
                }
                self.print_body(f, inner, depth + 1, line)?;
            }
        }
        Ok(())
    }

    pub(super) fn instruction(&self, value: Value) -> String {
        let (inst, ty) = &self.insts[value.0];
        let list = |values: &[Value]| values.iter().map(Value::to_string).collect::<Vec<_>>().join(", ");
        let text = match inst {
            Inst::Constant(bits) => ty.text_of(*bits),
            Inst::Scalar(scalar) => scalar.to_string(),
            Inst::Index => "index".to_owned(),
            Inst::Label => "label".to_owned(),
            Inst::Unknown => "unknown".to_owned(),
            Inst::Op(op, operands) => format!("{} {}", op.name(), list(operands)),
            Inst::Cast(from) => format!("cast {from}"),
            Inst::Select(operands) => format!("select {}", list(operands)),
            Inst::Read(var) => format!("read {var}"),
            Inst::Assign(var, new) => format!("assign {var}, {new}"),
            Inst::Load(array, indices) => format!("load {array}[{}]", list(indices)),
            Inst::Store(array, indices, new, None) => format!("store {array}[{}], {new}", list(indices)),
            Inst::Store(array, indices, new, Some(fold)) => format!("atomic {fold} {array}[{}], {new}", list(indices)),
            Inst::Reduce(accumulator, term) => format!("reduce r{accumulator}, {term}"),
            Inst::Running(accumulator, first) => format!("running r{accumulator} from {first}"),
            Inst::Scratch(ty, length) => format!("scratch {length} x {ty}"),
            Inst::Peek([scratch, position]) => format!("peek {scratch}[{position}]"),
            Inst::Poke([scratch, position, new]) => format!("poke {scratch}[{position}], {new}"),
            Inst::Require(condition, details) => format!("require {condition} else report [{}]", list(details)),
            Inst::Assume(condition) => format!("assume {condition}"),
            Inst::Print(values, is_error) => {
                format!("{} [{}]", if *is_error { "eprint" } else { "print" }, list(values))
            }
        };
        let origin = self.origins.get(&value).map(|Site { number, name, .. }| format!("  (site {number}: {name:?})"));
        let speculative = if self.is_speculative(value) { "  (speculative)" } else { "" };
        let original = self.notes.originals.get(value.0).map(|original| format!("  (was {original})"));
        let shown = Some(self.notes.reports.shown_by(value)).filter(|shown| !shown.is_empty());
        let shown = shown.map(|shown| format!("  (shows {})", list(shown)));
        let [origin, shown, original] = [origin, shown, original].map(Option::unwrap_or_default);
        format!("{value}: {ty} = {text}{origin}{shown}{speculative}{original}")
    }
}

impl Display for Fold {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(self.op().name())
    }
}

impl Display for Scalar {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Scalar::Word(word) => write!(f, "word {word}"),
            Scalar::Extent(array, axis) => write!(f, "extent {axis} of {array}"),
            Scalar::Constant(bits) => write!(f, "{bits:#x}"),
            Scalar::Op(op, ty, operands) => {
                write!(
                    f,
                    "{}.{ty}({})",
                    op.name(),
                    operands.iter().map(Scalar::to_string).collect::<Vec<_>>().join(", ")
                )
            }
            Scalar::Cast(from, to, operand) => write!(f, "cast.{from}.{to}({operand})"),
        }
    }
}
