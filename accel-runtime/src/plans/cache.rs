//! Remembers a nest's analyses by its types and its constants, so that a repeated launch compiles nothing.

use std::hash::Hash;

use accel_compiler::expand::{ConstantWord, constant_words};
use accel_compiler::pipeline;
use accel_compiler::refusal::Refusal;
use accel_compiler::source::{Signature, Source, Tree};

use super::Plans;
use crate::table::Table;

const MAX_TYPES: usize = 256;
/// A constant with more values than this is a variable in all but name, and the others share one kernel.
const MAX_CONSTANTS: usize = 128;

type Instance = Result<Plans, Refusal>;

/// The nest at one set of types.
struct Typed {
    /// The types. Its words are those of the first launch, and are no part of the key.
    signature: Signature,
    constant_words: Vec<ConstantWord>,
    /// The instances, by the value that is baked in for each of the constant words.
    by_constants: Table<(Vec<Option<u64>>, Instance), MAX_CONSTANTS>,
    for_any_constants: Option<Instance>,
}

#[derive(Default)]
pub(crate) struct Cache(Table<Typed, MAX_TYPES>);

impl Cache {
    /// `text` is that of the nest's source.
    #[inline]
    pub(crate) fn plans(&mut self, text: &str, signature: &Signature) -> Result<&mut Plans, Refusal> {
        let source = || Source::read(&mut { text }).expect("the macro writes what the compiler reads");
        let Signature { inputs, holes, words } = signature;
        let serves = |typed: &Typed| typed.signature.inputs == *inputs && typed.signature.holes == *holes;
        let typed = self.0.find(|hasher| (inputs, holes).hash(hasher), serves).unwrap_or_else(|vacancy| {
            vacancy.fill(Typed {
                signature: signature.clone(),
                constant_words: constant_words(&source(), signature),
                by_constants: Table::default(),
                for_any_constants: None,
            })
        });

        let baked = || typed.constant_words.iter().map(|word| word.baked(words));
        let instance = |source: Source| pipeline::analyse(&source, signature).map(Plans::new);
        let found = (typed.by_constants)
            .find(|hasher| baked().for_each(|bits| bits.hash(hasher)), |(known, _)| baked().eq(known.iter().copied()));
        let instance = match found {
            Ok((_, instance)) => instance,
            Err(vacancy) if vacancy.is_free() => &mut vacancy.fill((baked().collect(), instance(source()))).1,
            Err(_) => typed.for_any_constants.get_or_insert_with(|| {
                let mut source = source();
                source.inputs.iter_mut().for_each(|input| input.constant = false);
                instance(source)
            }),
        };
        instance.as_mut().map_err(|refusal| refusal.clone())
    }
}
