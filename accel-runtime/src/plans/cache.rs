//! Remembers a nest's analyses by its types and its constants, so that a repeated launch compiles nothing.

use std::any::TypeId;
use std::hash::Hash;

use accel_compiler::expand::{ConstantWord, constant_words};
use accel_compiler::refusal::Refusal;
use accel_compiler::source::{Hole, Signature, Source, Tree};
use accel_compiler::{Words, pipeline};

use super::Plans;
use crate::table::{Table, Vacancy};

const MAX_TYPES: usize = 256;
/// A constant with more values than this is a variable in all but name, and the others share one kernel.
const MAX_CONSTANTS: usize = 128;

type Instance = Result<Plans, Refusal>;

/// The nest at one set of types.
struct Typed {
    instance: TypeId,
    /// The nest's types. Only the arrays' are part of the key, as the others follow from the instance.
    signature: Signature,
    constant_words: Vec<ConstantWord>,
    /// The instances, by the value that is baked in for each of the constant words.
    by_constants: Table<(Vec<Option<u64>>, Instance), MAX_CONSTANTS>,
    for_any_constants: Option<Instance>,
}

/// Gives the types in a nest, for one instance of its function.
pub(crate) struct Typing<'a> {
    /// The type of `holes`, which is a closure in that instance.
    pub(crate) instance: TypeId,
    pub(crate) holes: &'a dyn Fn() -> Vec<Hole>,
}

#[derive(Default)]
pub(crate) struct Cache(Table<Typed, MAX_TYPES>);

impl Cache {
    /// Finds or makes the plans for these types and constants. `text` is the nest's `Source`, as the macro wrote it.
    #[inline(always)]
    pub(crate) fn plans(&mut self, text: &str, typing: &Typing, signature: &Signature) -> Result<&mut Plans, &Refusal> {
        let (Signature { arrays, words, .. }, instance) = (signature, typing.instance);
        let serves = |typed: &Typed| typed.instance == instance && typed.signature.arrays == *arrays;
        let typed = match self.0.find(|hasher| (instance, arrays).hash(hasher), serves) {
            Ok(typed) => typed,
            Err(vacancy) => Typed::add(vacancy, text, typing, signature),
        };

        let baked = || typed.constant_words.iter().map(|word| word.baked(words));
        let serves = |(known, _): &(Vec<_>, _)| baked().zip(known).all(|(bits, known)| bits == *known);
        let instance = match typed.by_constants.find(|hasher| baked().for_each(|bits| bits.hash(hasher)), serves) {
            Ok((_, instance)) => instance,
            Err(vacancy) if vacancy.is_free() => {
                &mut vacancy.fill((baked().collect(), analyse(read(text), &typed.signature, words))).1
            }
            Err(_) => typed.for_any_constants.get_or_insert_with(|| {
                let mut source = read(text);
                source.inputs.iter_mut().for_each(|input| input.constant = false);
                analyse(source, &typed.signature, words)
            }),
        };
        instance.as_mut().map_err(|refusal| &*refusal)
    }
}

impl Typed {
    #[cold]
    fn add<'c>(
        vacancy: Vacancy<'c, Typed, MAX_TYPES>,
        text: &str,
        typing: &Typing,
        signature: &Signature,
    ) -> &'c mut Typed {
        let signature = Signature { holes: (typing.holes)(), ..signature.clone() };
        vacancy.fill(Typed {
            instance: typing.instance,
            constant_words: constant_words(&read(text), &signature),
            signature,
            by_constants: Table::default(),
            for_any_constants: None,
        })
    }
}

#[cold]
fn read(mut text: &str) -> Source {
    Source::read(&mut text).expect("the macro writes what the compiler reads")
}

#[cold]
fn analyse(source: Source, types: &Signature, words: &Words) -> Instance {
    let signature = &Signature { words: words.clone(), ..types.clone() };
    let program = pipeline::analyse(&source, signature)?;
    let borrows = program.nest.notes.has_wide_borrows.then(|| pipeline::analyse_borrows(&source, signature));
    let borrows = borrows.map(|it| it.map(|program| Plans::new(program).into()));
    Ok(Plans { borrows, ..Plans::new(program) })
}
