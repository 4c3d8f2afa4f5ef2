//! Guesses from the text of a source file whether the function that a call names exists, and whether it is marked.
//!
//! A guess proves nothing. It only picks among expansions with the same results, for the sake of their errors.

use std::cell::{OnceCell, RefCell};
use std::collections::HashSet;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::LazyLock;

use accel_compiler::ir::Type;
use proc_macro2::Span;

use crate::tokens::words;

/// With these, a file can use a name that it does not spell out. The last is how `paste!` joins two.
const NAME_MAKERS: [&str; 3] = ["include!", "macro_rules!", "[<"];
/// The macros that often start a line of a function, and declare nothing.
const INERT_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne print println \
    eprint eprintln write writeln format dbg panic unreachable todo unimplemented matches vec azip";
const PRELUDE: [&str; 5] = ["drop", "size_of", "size_of_val", "align_of", "align_of_val"];
/// The crates, tools and types that need no import, but for the numbers of a nest.
const BUILT_IN: &str = "std core alloc test proc_macro clippy rustfmt diagnostic miri char str i128 u128 f16 f128";

/// What one file declares, at any depth.
#[derive(Default)]
pub(crate) struct Declarations {
    path: PathBuf,
    text: String,
    /// The functions and traits that `#[offload(routine)]` covers.
    pub(crate) marked: HashSet<String>,
    pub(crate) unmarked: HashSet<String>,
    /// The functions that have generic parameters, and whether any `impl` or trait has some.
    generic: HashSet<String>,
    has_generic_owner: bool,
    /// The types without generics that it has an inherent `impl` of.
    pub(crate) implemented: HashSet<String>,
    /// The words in its `use`s, and in the `mod`s that have files of their own.
    pub(crate) imported: HashSet<String>,
    /// How many times it imports all of a module that could have routines, and whether it does so inside a function.
    globs: usize,
    has_local_glob: bool,
    /// What is marked in the files beside it that have one of those names.
    marked_nearby: OnceCell<HashSet<String>>,
}

/// Whether a `use` is of a crate that has no routines.
fn is_foreign(item: &str) -> bool {
    words(item).nth(1).is_some_and(|name| ["std", "core", "ndarray", "rayon", "accel_runtime"].contains(&name))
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

/// Whether a name may mean something everywhere, as that of a crate does. rustc's arguments name all the crates.
pub(crate) fn may_be_global(name: &str) -> bool {
    static ARGUMENTS: LazyLock<HashSet<String>> = LazyLock::new(|| {
        let arguments = Vec::from_iter(std::env::args_os().map(|it| it.to_string_lossy().into_owned()));
        let named = arguments.iter().filter_map(|it| it.trim_start_matches("--extern=").split('=').next());
        named.flat_map(|it| it.rsplit(':').next()).map(str::to_owned).collect()
    });
    let is_built_in = PRELUDE.contains(&name) || words(BUILT_IN).chain(words(INERT_MACROS)).any(|it| it == name);
    is_built_in || Type::named(name).is_some() || ARGUMENTS.contains(name) || !ARGUMENTS.contains("accel_runtime")
}

impl Declarations {
    /// Those of the file that has a span, if it can be read.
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

    /// Whether a function of this name is marked here, or else is not declared here and is marked nearby.
    pub(crate) fn marks(&self, name: &str) -> bool {
        let nearby = || {
            let files = self.imported.iter().flat_map(|name| [format!("{name}.rs"), format!("{name}/mod.rs")]);
            let texts = files.filter_map(|file| std::fs::read_to_string(self.path.with_file_name(file)).ok());
            texts.flat_map(|text| Declarations::of(text).marked).collect()
        };
        self.marked.contains(name)
            || !self.unmarked.contains(name) && self.marked_nearby.get_or_init(nearby).contains(name)
    }

    /// Whether it declares a function or a trait of this name, and nothing shows that a marked one could be meant.
    pub(crate) fn leaves_unmarked(&self, name: &str) -> bool {
        self.unmarked.contains(name)
            && !self.marked.contains(name)
            && !self.imported.contains(name)
            && !self.text.lines().any(may_make_items)
    }

    pub(crate) fn has_glob(&self) -> bool {
        self.globs > 0
    }

    /// Whether a glob inside a function could hide something else of this name.
    pub(crate) fn may_hide(&self, name: &str) -> bool {
        let is_declared = || [&self.imported, &self.unmarked].iter().any(|names| names.contains(name));
        self.has_local_glob && (self.globs > 1 || is_declared() || self.text.contains(&format!("mod {name} ")))
    }

    /// The type of the constant or the const parameter of this name, if it declares one.
    pub(crate) fn type_of_constant(&self, name: &str) -> Option<&str> {
        words(self.text.split_once(&format!("const {name}:"))?.1).next()
    }

    /// Whether it marks a function of this name, and nothing shows that the function or its owner could be generic.
    pub(crate) fn is_concrete(&self, name: &str) -> bool {
        self.marked.contains(name) && !self.generic.contains(name) && !self.has_generic_owner
    }

    /// Whether nothing shows where a name on some line could come from: elsewhere, it is at most called.
    pub(crate) fn lacks(&self, name: &str, line: usize) -> bool {
        // A file that does not import the attribute may be included in one that declares the name.
        let is_closed = self.imported.contains("offload") && self.globs == 0;
        let is_known = [&self.marked, &self.unmarked, &self.imported].iter().any(|names| names.contains(name));
        let shows = |(number, text): (usize, &str)| {
            let is_named = || words(&text.replace(&format!("{name}("), "")).any(|word| word == name);
            may_make_items(text) || number + 1 != line && text.contains(name) && is_named()
        };
        is_closed && !is_known && !PRELUDE.contains(&name) && !self.text.lines().enumerate().any(shows)
    }

    /// It goes by lines and their indentation, which is far quicker than parsing.
    fn of(text: String) -> Declarations {
        // How far the marked item around this line is indented.
        let (mut found, mut marked_at, mut is_in_use) = (Declarations::default(), None, false);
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
            if is_in_use || item.starts_with("use ") || item.starts_with("mod ") && item.ends_with(';') {
                found.imported.extend(words(item).map(str::to_owned));
                is_in_use = !item.contains(';');
                if item.contains('*') && !is_foreign(item) {
                    found.globs += 1;
                    found.has_local_glob |= around.iter().any(|(_, is_module)| !is_module);
                }
            } else if code.contains("fn ") {
                let declared = code.split("fn ").skip(1).filter_map(|rest| words(rest.trim_start_matches("r#")).next());
                names.extend(declared.clone().map(str::to_owned));
                found.generic.extend(declared.filter(|name| code.contains(&format!("{name}<"))).map(str::to_owned));
            }
            if item.starts_with("impl") || item.starts_with("trait ") || item.starts_with("unsafe ") {
                found.has_generic_owner |= item.contains('<') && !item.starts_with("impl ");
                let heading = item.strip_prefix("impl ").and_then(|it| it.split_once(" {"));
                found.implemented.extend(heading.map(|(owner, _)| owner.to_owned()));
            }
            if let Some(rest) = item.strip_prefix("trait ") {
                names.extend(words(rest).take(1).map(str::to_owned));
            }
            around.push((indentation, item.starts_with("mod ") || is_in_use));
            marked_at = marked_at.filter(|outer| indentation > *outer || !code.ends_with('}'));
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
        assert_eq!([found.globs, Declarations::of("pub(crate) use a::*;".to_owned()).globs], [0, 1]);
    }

    #[test]
    fn a_function_is_concrete_only_if_nothing_could_be_generic() {
        let is_concrete =
            |other: &str| Declarations::of(format!("#[offload(routine)]\nfn f() {{}}\n{other}")).is_concrete("f");
        assert_eq!(["fn g<T>() {}", "impl Add<u8> for P {}"].map(is_concrete), [true; 2]);
        assert_eq!(["fn f<T>() {}", "impl<T> P<T> {}", "pub trait Q<T> {}"].map(is_concrete), [false; 3]);
    }

    #[test]
    fn only_a_glob_in_a_function_can_hide_another() {
        let may_hide = |inner: &str| Declarations::of(format!("use a::*;\n{inner}")).may_hide("g");
        assert_eq!(["use b::*;", "mod m {\n  use b::*;\n}", "use b::{\n  c::*,\n};"].map(may_hide), [false; 3]);
        assert_eq!(["fn f() {\n  use b::*;\n}", "fn f()\n{\n  use b::{\n    c::*,\n  };\n}"].map(may_hide), [true; 2]);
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
