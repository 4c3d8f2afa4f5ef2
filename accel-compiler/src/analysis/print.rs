//! The text form of a program's levels and formula, for people to read beside its nest.

use std::fmt::{self, Display, Formatter};

use super::{AccessMap, Bend, Formula, Node, Poly, Program, Subscript};

impl Display for Program {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        self.levels.iter().enumerate().try_for_each(|(level, index)| writeln!(f, "l{level} = {index}"))?;
        self.obstacles.iter().try_for_each(|(index, why)| writeln!(f, "{index} is no level: {why}"))?;
        match &self.formula {
            Ok(formula) => formula.fmt(f),
            Err(decline) => writeln!(f, "no formula: {}", decline.describe(&self.nest)),
        }
    }
}

impl Display for Formula {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Formula { nodes, maps, bends, sites, accesses: _, widened, stores, reductions } = self;
        for (id, ((map, bends), site)) in maps.iter().zip(bends).zip(sites).enumerate() {
            let bend = |Bend { axis, value, step }: &Bend| format!(" + ({step}) {value} on axis {axis}");
            writeln!(f, "m{id} = {map}{}, from {site}", bends.iter().map(bend).collect::<String>())?;
        }
        widened.iter().try_for_each(|value| writeln!(f, "{value} must not wrap"))?;
        for (id, (node, ty)) in nodes.iter().enumerate() {
            let head = match node {
                Node::Constant(bits) => ty.text_of(*bits),
                Node::Scalar(scalar) => scalar.to_string(),
                Node::Level(level) => format!("l{level}"),
                Node::Load(map) => format!("load m{map}"),
                Node::Op(op, _) => op.name().to_owned(),
                Node::Cast(_) => "cast".to_owned(),
                Node::Select(_) => "select".to_owned(),
            };
            let operands: String = node.operands().iter().map(|operand| format!(" n{operand}")).collect();
            writeln!(f, "n{id}: {ty} = {head}{operands}")?;
        }
        stores.iter().try_for_each(|(map, node)| writeln!(f, "store m{map} n{node}"))?;
        reductions.iter().try_for_each(|(accumulator, node)| writeln!(f, "reduce r{accumulator} n{node}"))
    }
}

impl Display for AccessMap<Poly> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let index = |Subscript { steps, offset }: &Subscript<Poly>| {
            let moving = steps.iter().enumerate().filter(|(_, step)| !step.is_zero());
            let terms = moving.map(|(level, step)| match step.as_constant() {
                Some(1) => format!("l{level}"),
                _ => format!("({step}) l{level}"),
            });
            let is_fixed = steps.iter().all(Poly::is_zero);
            terms.chain((is_fixed || !offset.is_zero()).then(|| offset.to_string())).collect::<Vec<_>>().join(" + ")
        };
        write!(f, "{}[{}]", self.array, self.subscripts.iter().map(index).collect::<Vec<_>>().join(", "))
    }
}
