//! Writes host code around simple nests. Each attribute has a line to itself, so that it can be deleted.

mod arrays;
mod calls;
mod statements;
mod values;

use arrays::Array;
use calls::Callee;
use fastrand::Rng;

/// What the text at one point may use.
#[derive(Clone, Default)]
struct Scope {
    /// Those that nothing has borrowed.
    arrays: Vec<Array>,
    /// Statements that leave early.
    exits: Vec<String>,
    is_in_closure: bool,
}

struct Host {
    rng: Rng,
    /// Whether the arrays are `Array2`s, and not `Vec`s.
    has_grids: bool,
    scope: Scope,
    names: usize,
    /// The place of the array that was last written on the device.
    latest: String,
    /// The functions that have been declared so far.
    callees: Vec<Callee>,
    is_in_callee: bool,
}

pub(crate) fn program(seed: u64) -> String {
    let mut host = Host {
        rng: Rng::with_seed(seed),
        has_grids: seed % 2 == 1,
        scope: Scope::default(),
        names: 0,
        latest: String::new(),
        callees: Vec::new(),
        is_in_callee: false,
    };
    let callees = host.callees();
    let holders = host.choose_holders();
    let ty = host.array_type();
    host.scope.exits.push("return Some(seen)".to_owned());
    host.scope.exits.push("None::<()>?".to_owned());
    let [parameters, locals, made, arguments, recorded] = holders.texts();
    let array = host.array();
    let (first, count) = (host.nest(&array), host.rng.usize(4..8));
    let body = host.statements(count, 2);
    let last = host.scope.arrays.iter().map(|array| format!("seen = mix(seen, digest({}.iter()));\n", array.place));
    let (last, convert): (String, _) = (last.collect(), if host.has_grids { "" } else { ".map(flat)" });
    format!(
        "type Plain = {ty};\nstruct Tool;\n{callees}#[offload]\n\
         fn program({parameters}clock: &Cell<usize>, mut seen: u32) -> Option<u32> {{\n\
         let tool = Tool;\n{locals}{first}\n{body}{last}Some(seen)\n}}\n\
         pub(crate) fn run(case: &mut Case) {{\n\
         let (mut arrays, clock) = (case.equals::<8>(){convert}.into_iter(), Cell::new(0));\n\
         let mut next = || arrays.next().unwrap();\n\
         {made}let seen = outcome(|| program({arguments}&clock, case.scalar()));\ncase.record(&seen);\n{recorded}}}\n"
    )
}

impl Host {
    fn array_type(&self) -> &'static str {
        if self.has_grids { "Array2<u32>" } else { "Vec<u32>" }
    }

    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.rng.usize(..choices.len())].clone()
    }

    fn name(&mut self, prefix: &str) -> String {
        self.names += 1;
        format!("{prefix}{}", self.names)
    }

    /// Mostly the one that is likeliest to be stale.
    fn array(&mut self) -> Array {
        let latest = self.scope.arrays.iter().find(|array| array.place == self.latest).cloned();
        let any = self.scope.arrays[self.rng.usize(..self.scope.arrays.len())].clone();
        latest.filter(|_| self.rng.u8(..3) > 0).unwrap_or(any)
    }

    /// Any but `first`, if there is one.
    fn other_array(&mut self, first: &Array) -> Option<Array> {
        self.without(first, |this| (!this.scope.arrays.is_empty()).then(|| this.array()))
    }

    /// Forgets afterwards what `write` changes in the scope.
    fn nested<T>(&mut self, write: impl FnOnce(&mut Host) -> T) -> T {
        let outer = self.scope.clone();
        let text = write(self);
        self.scope = outer;
        text
    }

    /// For text during which an array is borrowed.
    fn without<T>(&mut self, array: &Array, write: impl FnOnce(&mut Host) -> T) -> T {
        self.nested(|this| {
            this.scope.arrays.retain(|other| other.place != array.place);
            write(this)
        })
    }

    /// For the body of a closure. A host loop around nests in one borrows all of a struct, so it gets no fields.
    fn sealed(&mut self, write: impl FnOnce(&mut Host) -> String) -> Option<String> {
        self.nested(|this| {
            this.scope.exits.clear();
            this.scope.arrays.retain(|array| !array.place.starts_with("state."));
            this.scope.is_in_closure = true;
            (!this.scope.arrays.is_empty()).then(|| write(this))
        })
    }

    /// Of one element.
    fn index(&mut self) -> String {
        let [i, j] = [(); 2].map(|()| self.rng.usize(..4));
        if self.has_grids { format!("[{i}, {j}]") } else { (i + j).to_string() }
    }
}
