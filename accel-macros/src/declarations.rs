//! Guesses from the text of a source file whether the function that a call names exists, is marked, or is generic.
//!
//! A guess words an error, or picks what rustc must prove. A wrong one may cause a compile error, but no wrong result.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;

use accel_compiler::ir::Type;
use proc_macro2::Span;

use crate::tokens::words;

/// With one of these macros, a file can use a name that it does not spell out. `[<` is how `paste!` joins two names.
const NAME_MAKERS: [&str; 3] = ["include!", "macro_rules!", "[<"];
/// The macros that often start a line of a function, and declare nothing.
const INERT_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne print println \
    eprint eprintln write writeln format dbg panic unreachable todo unimplemented matches vec azip";
const PRELUDE: [&str; 5] = ["drop", "size_of", "size_of_val", "align_of", "align_of_val"];
/// The crates, tools, types, macros and attributes that need no import, apart from those that `Type::named` knows.
const BUILT_IN: &str = "std core alloc test proc_macro clippy rustfmt diagnostic miri char str i128 u128 f16 f128 \
    cfg column concat env file include line stringify try \
    allow bench cold deny deprecated derive doc expect feature forbid ignore inline link path repr used warn";

/// What one file declares, at any depth.
#[derive(Default)]
pub(crate) struct Declarations {
    path: PathBuf,
    text: String,
    /// The functions and traits that `#[offload(routine)]` covers.
    pub(crate) marked: HashSet<String>,
    pub(crate) unmarked: HashSet<String>,
    /// The functions that are in an `impl` or a trait.
    members: HashSet<String>,
    /// The structs and the enums.
    types: HashSet<String>,
    /// The words in the enums.
    variants: HashSet<String>,
    /// The functions, structs and enums that have generic parameters.
    /// Those of an `impl` or a trait count for its functions, unless they stand for numbers.
    generic: HashSet<String>,
    /// The words in the file's `use`s, and in the `mod`s that have files of their own.
    pub(crate) imported: HashSet<String>,
    /// Whether the file has a glob import that could bring in routines, and whether one may be inside a function.
    has_glob: bool,
    has_local_glob: bool,
    /// Whether the file has a macro that could declare or mark an item.
    has_item_macro: bool,
    /// The files in the same folder that are named in `imported`, or that may be the crate's root or the parent module.
    nearby: OnceCell<Vec<Declarations>>,
}

/// Whether a `use` is of a crate that has no routines.
fn is_foreign(item: &str) -> bool {
    words(item).nth(1).is_some_and(|name| ["std", "core", "ndarray", "rayon", "accel_runtime"].contains(&name))
}

/// The names that follow `keyword` in a line, and for each whether it has other parameters than lifetimes.
fn declared<'a>(line: &'a str, keyword: &'a str) -> impl Iterator<Item = (&'a str, bool)> {
    line.split(keyword).skip(1).filter_map(|rest| {
        let name = words(rest.trim_start_matches("r#")).next()?;
        let parameters = rest.split_once(name)?.1.trim_ascii_start().strip_prefix('<');
        let is_lifetime = |parameter: &str| parameter.trim_ascii_start().starts_with('\'');
        Some((
            name,
            parameters.is_some_and(|list| !list.split_once('>').is_some_and(|it| it.0.split(',').all(is_lifetime))),
        ))
    })
}

/// Whether a line starts an `impl` or a trait with parameters that may be other types than numbers.
fn opens_generic_items(item: &str) -> bool {
    let is_generic = item.starts_with("impl<") || declared(item, "trait ").any(|(_, is_generic)| is_generic);
    is_generic && !words(item).any(|word| word == "Float" || word == "Element")
}

/// Whether a line has a macro that could declare or mark an item.
fn may_make_items(line: &str) -> bool {
    let is_path = |text: &str| text.chars().all(|mark| mark.is_alphanumeric() || matches!(mark, '_' | ':'));
    let called = line.trim_ascii_start().split_once('!').filter(|(path, _)| is_path(path));
    let name = called.and_then(|(path, _)| words(path).last());
    let is_outermost = !line.starts_with([' ', '\t', '#', '/']) && line.contains('!') && !line.contains("fn ");
    is_outermost
        || NAME_MAKERS.iter().any(|it| line.contains(it))
        || name.is_some_and(|name| !words(INERT_MACROS).any(|inert| name == inert))
}

/// Whether a name may be in scope everywhere, as a crate's name is. rustc's arguments name all the crates.
fn may_be_global(name: &str) -> bool {
    static ARGUMENTS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let arguments = Vec::from_iter(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
        let named = arguments.iter().filter_map(|it| it.trim_start_matches("--extern=").split('=').next());
        named.flat_map(|it| it.rsplit(':').next()).map(str::to_owned).collect()
    });
    let is_built_in = PRELUDE.contains(&name) || words(BUILT_IN).chain(words(INERT_MACROS)).any(|it| it == name);
    is_built_in || Type::named(name).is_some() || ARGUMENTS.contains(name) || !ARGUMENTS.contains("accel_runtime")
}

impl Declarations {
    /// The declarations of the file that contains `span`, if that file can be read.
    pub(crate) fn around(span: Span) -> Option<Rc<Declarations>> {
        thread_local!(static LAST: RefCell<Rc<Declarations>> = RefCell::default());
        let path = proc_macro::is_available().then(|| span.unwrap().local_file())??;
        let text = std::fs::read_to_string(&path).ok()?;
        LAST.with_borrow_mut(|last| {
            if last.text != text {
                *last = Rc::new(Declarations { path, ..Declarations::of(text) });
            }
            Some(last.clone())
        })
    }

    fn nearby(&self) -> &[Declarations] {
        self.nearby.get_or_init(|| {
            let modules = self.imported.iter().flat_map(|name| [format!("{name}.rs"), format!("{name}/mod.rs")]);
            let parents = words("lib main mod").filter(|_| self.has_glob).map(|name| format!("{name}.rs"));
            let read = |file| std::fs::read_to_string(self.path.with_file_name(file)).ok();
            modules.chain(parents).filter_map(read).map(Declarations::of).collect()
        })
    }

    /// Whether a function of this name is marked here, or else is not declared here and is marked nearby.
    pub(crate) fn marks(&self, name: &str) -> bool {
        self.marked.contains(name)
            || !self.unmarked.contains(name) && self.nearby().iter().any(|file| file.marked.contains(name))
    }

    fn with_nearby(&self) -> impl Iterator<Item = &Declarations> {
        std::iter::once(self).chain(self.nearby())
    }

    /// Whether a struct or an enum of this name is declared here or nearby.
    pub(crate) fn has_type(&self, name: &str) -> bool {
        self.with_nearby().any(|file| file.types.contains(name))
    }

    /// Whether an `impl` or a trait, here or nearby, has a function of this name.
    pub(crate) fn has_member(&self, name: &str) -> bool {
        self.with_nearby().any(|file| file.members.contains(name))
    }

    /// Whether an enum, here or nearby, may have a variant of this name.
    pub(crate) fn has_variant(&self, name: &str) -> bool {
        self.with_nearby().any(|file| file.variants.contains(name))
    }

    pub(crate) fn mentions(&self, name: &str) -> bool {
        self.text.contains(name)
    }

    /// Whether any function or type of this name, here or nearby, is generic.
    pub(crate) fn is_generic(&self, name: &str) -> bool {
        self.with_nearby().any(|file| file.generic.contains(name))
    }

    /// Whether the file imports this name from std alone, or else can have it only from the prelude.
    pub(crate) fn takes_from_std(&self, name: &str, is_in_prelude: bool) -> bool {
        let imports = self.text.split("use ").skip(1).filter_map(|rest| Some(rest.split_once(';')?.0));
        let imports = Vec::from_iter(imports.filter(|import| words(import).any(|word| word == name)));
        let is_of_std = |import: &&str| matches!(words(import).next(), Some("std" | "core"));
        let is_given = if imports.is_empty() { is_in_prelude && !self.has_glob } else { imports.iter().all(is_of_std) };
        is_given && !self.marks(name) && !self.has_type(name)
    }

    /// Whether the file declares a function or a trait of this name,
    /// and nothing shows that a marked one could be meant.
    pub(crate) fn leaves_unmarked(&self, name: &str) -> bool {
        self.unmarked.contains(name)
            && !self.marked.contains(name)
            && !self.imported.contains(name)
            && !self.has_item_macro
    }

    /// Whether a `use` of the path `first::..::name` is unlikely to break a valid program.
    ///
    /// Unlike a call, a `use` is ambiguous where a glob or a macro brings in a name that a crate or an outer scope has
    /// too, even as a macro's. No one file shows all of those. So a name that comes from a glob must also look like a
    /// mistake, as one that is declared without the attribute does.
    pub(crate) fn may_import(&self, first: &str, name: &str) -> bool {
        // A file that does not import the attribute may be included in one that has a glob.
        let is_open = self.has_glob || self.has_item_macro || !self.imported.contains("offload");
        let is_given_to_macro = self.text.lines().any(|line| {
            may_make_items(line) && !line.contains(&format!("{name}(")) && words(line).any(|word| word == first)
        });
        if self.has_local_glob || is_given_to_macro || is_open && may_be_global(first) {
            return false;
        }
        let is_unmarked_nearby = || !self.has_item_macro && self.nearby().iter().any(|it| it.unmarked.contains(name));
        !self.has_glob || self.imported.contains(first) || self.unmarked.contains(name) || is_unmarked_nearby()
    }

    /// The type of the constant or the const parameter of this name, if the file declares one.
    pub(crate) fn type_of_constant(&self, name: &str) -> Option<&str> {
        words(self.text.split_once(&format!("const {name}:"))?.1).next()
    }

    /// Whether nothing in the file could declare the `name` that is used on `line`: other lines at most call it.
    pub(crate) fn lacks(&self, name: &str, line: usize) -> bool {
        // A file that does not import the attribute may be included in one that declares the name.
        let is_closed = self.imported.contains("offload") && !self.has_glob;
        let is_known = [&self.marked, &self.unmarked, &self.imported].iter().any(|names| names.contains(name));
        let shows = |(number, text): (usize, &str)| {
            let is_named = || words(&text.replace(&format!("{name}("), "")).any(|word| word == name);
            may_make_items(text) || number + 1 != line && text.contains(name) && is_named()
        };
        is_closed && !is_known && !PRELUDE.contains(&name) && !self.text.lines().enumerate().any(shows)
    }

    /// Scans a file's text by lines and their indentation, which is far quicker than parsing.
    fn of(text: String) -> Declarations {
        // How far the marked item around this line is indented.
        let (mut found, mut marked_at, mut is_in_use) = (Declarations::default(), None, false);
        // Likewise for an `impl` or a trait, a generic one, and an enum.
        let (mut members_at, mut generic_at, mut enum_at) = (None, None, None);
        // The indentation of each line that this one is under, and whether that opens no function.
        let mut around: Vec<(usize, bool)> = Vec::new();
        for line in text.lines() {
            let code = line.trim_ascii();
            let indentation = line.len() - line.trim_ascii_start().len();
            if code.is_empty() || code.starts_with("//") {
                continue;
            }
            if code.contains("(routine") || code.contains("( routine") {
                marked_at.get_or_insert(indentation);
            }
            // Attributes may share a line with their item.
            let code = if code.starts_with("#[") { code.split_once("] ").map_or(code, |(_, rest)| rest) } else { code };
            let item = if code.starts_with("pub") { code.split_once(' ').map_or(code, |(_, rest)| rest) } else { code };
            around.retain(|(outer, _)| *outer < indentation);
            let names = if marked_at.is_some() { &mut found.marked } else { &mut found.unmarked };
            let is_use = is_in_use || item.starts_with("use ");
            // A glob that shares its line with other code may be in any scope.
            let (import, other) = if is_use { item.split_once(';').unwrap_or((item, "")) } else { ("", item) };
            let (is_glob, is_hidden_glob) = (import.contains('*') && !is_foreign(import), other.contains("::*"));
            found.has_glob |= is_glob || is_hidden_glob;
            found.has_local_glob |= is_hidden_glob || is_glob && around.iter().any(|(_, is_module)| !is_module);
            found.has_item_macro |= may_make_items(line);
            if is_use || item.starts_with("mod ") && item.ends_with(';') {
                found.imported.extend(words(item).map(str::to_owned));
                is_in_use = !item.contains(';');
            } else if code.contains("fn ") {
                names.extend(declared(code, "fn ").map(|(name, _)| name.to_owned()));
            }
            let types = || declared(code, "struct ").chain(declared(code, "enum "));
            found.types.extend(types().map(|(name, _)| name.to_owned()));
            if declared(code, "enum ").next().is_some() {
                enum_at = Some(indentation);
            }
            found.variants.extend(enum_at.iter().flat_map(|_| words(code)).map(str::to_owned));
            if matches!(words(item).next(), Some("impl" | "trait")) {
                members_at = Some(indentation);
            }
            let members = members_at.iter().flat_map(|_| declared(code, "fn "));
            found.members.extend(members.map(|(name, _)| name.to_owned()));
            if opens_generic_items(item) {
                generic_at = Some(indentation);
            }
            let functions = declared(code, "fn ").map(|(name, is_generic)| (name, is_generic || generic_at.is_some()));
            let generic = types().chain(functions).filter(|(_, is_generic)| *is_generic);
            found.generic.extend(generic.map(|(name, _)| name.to_owned()));
            if let Some(rest) = item.strip_prefix("trait ") {
                names.extend(words(rest).take(1).map(str::to_owned));
            }
            around.push((indentation, item.starts_with("mod ") || is_in_use));
            let is_still_open = |outer: &usize| indentation > *outer || !code.ends_with('}');
            for at in [&mut marked_at, &mut members_at, &mut generic_at, &mut enum_at] {
                *at = at.filter(is_still_open);
            }
        }
        Declarations { text, ..found }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_covers_one_item() {
        let text = "use a::{\n    b,\n};\n#[offload(routine)]\nimpl P {\n    fn one() {\n    }\n    pub fn two() {}\n}\n\
            impl Q {\n    #[offload(routine)]\n    fn three<T>() {}\n    fn four() {}\n}\npub const fn five() {}";
        let (found, set) = (Declarations::of(text.to_owned()), |names| words(names).map(str::to_owned).collect());
        assert_eq!(
            [found.marked, found.unmarked, found.imported],
            [set("one two three"), set("four five"), set("use a b")]
        );
        assert!(!found.has_glob && Declarations::of("pub(crate) use a::*;".to_owned()).has_glob);
    }

    #[test]
    fn a_function_is_generic_by_its_own_parameters_or_by_those_around_it() {
        let text = "pub struct A(f64);\n#[offload] enum B<T> { C(T) }\n\
            impl<T> B<T> {\n    fn zero() {}\n}\nimpl<T: Float> B<T> {\n    fn one(x: Option<T>) {}\n    fn r#two <U>() {} fn three<'a>() {}\n}";
        let (found, set) = (Declarations::of(text.to_owned()), |names| words(names).map(str::to_owned).collect());
        assert_eq!([found.types, found.generic], [set("A B"), set("B zero two")]);
    }

    #[test]
    fn members_and_variants_end_with_their_items() {
        let text = "enum A { B(), C }\npub enum D {\n    E(f64),\n}\n#[offload(routine)]\nimpl D {\n    fn F() {}\n}\n\
            #[offload(routine)]\nfn G() {}\nimpl A {\n    #[offload(routine)]\n    fn H() {}\n    fn I() {}\n}";
        let found = Declarations::of(text.to_owned());
        let names = || words("B C E F G H I");
        assert_eq!(Vec::from_iter(names().filter(|name| found.has_variant(name))), ["B", "C", "E"]);
        assert_eq!(Vec::from_iter(names().filter(|name| found.has_member(name))), ["F", "H", "I"]);
    }

    #[test]
    fn a_name_is_from_std_only_if_nothing_else_could_give_it() {
        let is_of_std = |text: &str| Declarations::of(text.to_owned()).takes_from_std("Add", false);
        assert_eq!(["use std::ops::Add;", "use core::{\n    ops::{Add, Mul},\n};"].map(is_of_std), [true; 2]);
        let others = ["", "use my::ops::Add;", "use std::ops::Mul;\nuse my::Add;", "use std::ops::Add;\nstruct Add;"];
        assert_eq!(others.map(is_of_std), [false; 4]);
        let is_of_prelude = |text: &str| Declarations::of(text.to_owned()).takes_from_std("Into", true);
        assert_eq!(["", "use my::Into;", "use my::*;"].map(is_of_prelude), [true, false, false]);
    }

    #[test]
    fn a_glob_is_local_unless_it_is_plainly_in_a_module() {
        let is_local = |text: &str| Declarations::of(text.to_owned()).has_local_glob;
        assert_eq!(["use b::*;", "mod m {\n  use b::*;\n}", "use b::{\n  c::*,\n};"].map(is_local), [false; 3]);
        assert_eq!(["fn f() {\n  use b::*;\n}", "fn f()\n{\n  use b::{\n    c::*,\n  };\n}"].map(is_local), [true; 2]);
        assert_eq!(["fn f() { use b::*; }", "use a; fn f() { use b::*; }"].map(is_local), [true; 2]);
    }

    #[test]
    fn a_name_is_lacking_only_if_nothing_could_declare_it() {
        let lacks =
            |other: &str| Declarations::of(format!("use accel_runtime::offload;\nf(x);\n{other}")).lacks("f", 2);
        assert_eq!(["f(y);", "use ndarray::prelude::*;", "let ff = 1;", "  assert!(a);"].map(lacks), [true; 4]);
        assert_eq!(["  all!();", "fn g() {} fn f() {}", "fn r#f() {}", "#[cfg(a)] use m::*;"].map(lacks), [false; 4]);
        assert_eq!(
            ["fn f() {}", "use m::f;", "use m::*;", "make!(f);", "include!(PATH);", "m::all!();"].map(lacks),
            [false; 6]
        );
    }
}
