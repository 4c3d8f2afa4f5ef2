//! The top-level modules of each crate form no cycle, so that they can be read and changed as layers.
//!
//! Paths are found among tokens, which include those inside macros. This lives in a binary that GPU bundles leave out,
//! since it needs the sources.

use std::collections::BTreeMap;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

const CRATES: &[&str] = &["accel-compiler", "accel-macros", "accel-runtime"];
/// Stands for the items that the root defines itself.
const ROOT: &str = "lib.rs";

#[test]
fn no_crate_has_a_cycle_of_modules() {
    for name in CRATES {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(name).join("src");
        if let Some(cycle) = Crate::read(&|file| std::fs::read_to_string(folder.join(file)).ok()).cycle() {
            panic!("the modules of {name} form a cycle: {cycle}");
        }
    }
}

#[test]
fn a_cycle_is_found_however_it_is_spelled() {
    let cycle_with = |inner: &str| {
        let read = |file: &str| match file {
            "lib.rs" => Some("mod a; mod b; mod c; pub use b::{X, Y as Z}; pub use std::fmt; fn f() { Z::new(); }"),
            "a/mod.rs" => Some("mod inner;"),
            "a/inner.rs" => Some(inner),
            "b.rs" => Some("use super::{a::A, c};"),
            "c.rs" => Some(""),
            _ => None,
        };
        Crate::read(&|file| read(file).map(str::to_owned)).cycle()
    };
    for inner in [
        "use crate::b::X;",
        "use crate::{c::{C, D}, b::X};",
        "use crate::Z;",
        "use super::super::b;",
        "mod deeper { fn g() { vec![super::super::super::X]; } }",
        "macro_rules! m { () => { $crate::b::X }; }",
        "#[cfg(test)] mod tests; use crate::b::X;",
    ] {
        assert_eq!(cycle_with(inner).as_deref(), Some("a/inner.rs uses b, b.rs uses a"), "{inner}");
    }
    assert_eq!(cycle_with("use crate::f;").as_deref(), Some("a/inner.rs uses lib.rs, lib.rs uses b, b.rs uses a"));
    for inner in [
        "use crate::{a::b, c::{C, b}, fmt};",
        "use super::b;",
        "/// See [`crate::b`].\nstruct S;",
        "#[cfg(test)] mod tests { use crate::b; }",
    ] {
        assert_eq!(cycle_with(inner), None, "{inner}");
    }
}

/// What the sources of a crate say about its root.
#[derive(Default)]
struct Crate {
    modules: Vec<String>,
    /// For each name that the root imports, the first segment of its path.
    imports: BTreeMap<String, String>,
    /// For each top-level module, the names that it takes from the root, each with a file that does so.
    uses: BTreeMap<String, Vec<(String, String)>>,
}

/// Gives the text of a file, by its path under `src`.
type Sources<'a> = &'a dyn Fn(&str) -> Option<String>;

impl Crate {
    fn read(sources: Sources) -> Crate {
        let mut this = Crate::default();
        this.read_module(&[], sources);
        this
    }

    fn read_module(&mut self, module: &[String], sources: Sources) {
        let path = module.join("/");
        let files =
            if module.is_empty() { vec![ROOT.to_owned()] } else { vec![path.clone() + ".rs", path + "/mod.rs"] };
        let (file, text) = (files.iter().find_map(|file| Some((file, sources(file)?))))
            .unwrap_or_else(|| panic!("a module has none of the files {files:?}"));
        self.scan(text.parse().expect("a source file is made of tokens"), module, file, sources);
    }

    fn scan(&mut self, stream: TokenStream, module: &[String], file: &str, sources: Sources) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let (mut rest, mut is_for_tests) = (tokens.as_slice(), false);
        while let [first, after @ ..] = rest {
            rest = match after {
                [TokenTree::Ident(name), body, after @ ..] if is(first, "mod") => {
                    let inner = [module, &[name.to_string()]].concat();
                    self.modules.extend(module.is_empty().then(|| name.to_string()));
                    match body {
                        _ if std::mem::take(&mut is_for_tests) => {}
                        TokenTree::Group(body) => self.scan(body.stream(), &inner, file, sources),
                        _ => self.read_module(&inner, sources),
                    }
                    after
                }
                _ if module.is_empty() && is(first, "use") => {
                    let end = after.iter().position(|token| is(token, ";")).expect("an import ends");
                    self.import(&after[..end], None);
                    &after[end..]
                }
                _ if let Some(path) = from_root(rest, module.len()) => {
                    let names = first_segments(path).into_iter().map(|name| (name, file.to_owned()));
                    self.uses.entry(module.first().map_or(ROOT, String::as_str).to_owned()).or_default().extend(names);
                    &path[1..]
                }
                _ if let TokenTree::Group(group) = first => {
                    self.scan(group.stream(), module, file, sources);
                    is_for_tests &= group.delimiter() != Delimiter::Brace;
                    is_for_tests |= group.to_string().replace(' ', "") == "[cfg(test)]";
                    after
                }
                _ => {
                    is_for_tests &= !is(first, ";");
                    after
                }
            };
        }
    }

    /// Records a `use` tree of the root's. `origin` is its first segment, if it is inside braces.
    fn import(&mut self, tree: &[TokenTree], mut origin: Option<String>) {
        for token in tree.iter().filter(|token| !is(token, "crate") && !is(token, "self")) {
            assert!(!is(token, "*"), "a glob in the root would hide which module a name is from");
            if let TokenTree::Group(group) = token {
                let trees: Vec<TokenTree> = group.stream().into_iter().collect();
                trees.split(|token| is(token, ",")).for_each(|tree| self.import(tree, origin.clone()));
            } else if let TokenTree::Ident(name) = token {
                self.imports.insert(name.to_string(), origin.get_or_insert_with(|| name.to_string()).clone());
            }
        }
    }

    /// The top-level module that defines a name in the root, or `None` for another crate's.
    fn home_of(&self, name: &str) -> Option<&str> {
        let module = |name: &str| self.modules.iter().map(String::as_str).find(|module| *module == name);
        module(name).or_else(|| self.imports.get(name).map_or(Some(ROOT), |origin| module(origin)))
    }

    /// Describes a cycle by the files that make it.
    fn cycle(&self) -> Option<String> {
        let mut cleared = Vec::new();
        self.modules.iter().find_map(|module| self.cycle_from(module, &mut Vec::new(), &mut cleared))
    }

    /// `trail` has the modules that led here, each with how it uses the next. No cycle runs through the `cleared` ones.
    fn cycle_from<'a>(
        &'a self,
        module: &'a str,
        trail: &mut Vec<(&'a str, String)>,
        cleared: &mut Vec<&'a str>,
    ) -> Option<String> {
        if let Some(start) = trail.iter().position(|(earlier, _)| *earlier == module) {
            return Some(trail[start..].iter().map(|(_, how)| how.as_str()).collect::<Vec<_>>().join(", "));
        }
        for (name, file) in self.uses.get(module).into_iter().flatten() {
            let Some(used) = self.home_of(name).filter(|used| *used != module && !cleared.contains(used)) else {
                continue;
            };
            trail.push((module, format!("{file} uses {used}")));
            if let Some(cycle) = self.cycle_from(used, trail, cleared) {
                return Some(cycle);
            }
            trail.pop();
        }
        cleared.push(module);
        None
    }
}

fn is(token: &TokenTree, text: &str) -> bool {
    !matches!(token, TokenTree::Group(_)) && token.to_string() == text
}

/// What follows `segment::`, if the tokens start with that.
fn after_segment<'a>(tokens: &'a [TokenTree], segment: &str) -> Option<&'a [TokenTree]> {
    let [first, colon, second, rest @ ..] = tokens else { return None };
    (is(first, segment) && is(colon, ":") && is(second, ":")).then_some(rest)
}

/// The rest of a path that leads to the root from a module `depth` below it. In the root, any name may be such a path.
fn from_root(tokens: &[TokenTree], depth: usize) -> Option<&[TokenTree]> {
    let climbed = || (0..depth).try_fold(tokens, |tokens, _| after_segment(tokens, "super"));
    after_segment(tokens, "crate").or_else(|| climbed().filter(|_| matches!(tokens[0], TokenTree::Ident(_))))
}

/// The name that a path starts with, or that of each path in a `use` tree.
fn first_segments(path: &[TokenTree]) -> Vec<String> {
    match path.first() {
        Some(TokenTree::Group(group)) => {
            let trees: Vec<TokenTree> = group.stream().into_iter().collect();
            trees.split(|token| is(token, ",")).flat_map(first_segments).collect()
        }
        Some(name) => {
            assert!(!is(name, "*"), "a glob from the root would hide which modules are used");
            vec![name.to_string()]
        }
        None => Vec::new(),
    }
}
