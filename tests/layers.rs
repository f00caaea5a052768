//! The modules of the library and of ingest form layers that point one way.
//!
//! docs/architecture.md says what each layer is for.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use proc_macro2::{Delimiter, TokenStream, TokenTree};

struct Layers {
    /// Every module of the crate's root, from the bottom up. Each may use only those before it.
    order: &'static str,
    /// The first of each pair may not use the second, though the order allows it.
    apart: &'static [(&'static str, &'static str)],
}

const LIBRARY: Layers = Layers {
    order: "limits error digits value text sort parallel kernels time batch interner sum user_bitmap control host expr \
            definitions storage format sealed index draft identity tags query writer inspect \
            computed_tags define",
    apart: &[
        ("writer", "query"),
        ("inspect", "writer"),
        ("query", "draft"),
        ("query", "identity::write"),
        ("query", "tags::write"),
    ],
};

const INGEST: Layers = Layers {
    order: "limits message numbers placeholders options panics arrow input rows time formats \
            presets table roles survey value_checks links events tags export",
    apart: &[],
};

/// Names of our methods that the standard library has too, so that a call proves nothing.
const STD_METHODS: [&str; 2] = ["inspect", "keys"];

#[test]
fn the_layers_of_the_library_point_one_way() {
    assert_eq!(LIBRARY.violations(&sources("src")), [""; 0]);
}

#[test]
fn the_layers_of_ingest_point_one_way() {
    assert_eq!(INGEST.violations(&sources("tools/ingest/src")), [""; 0]);
}

#[test]
fn a_wrong_use_is_found_however_it_is_written() {
    let layers = Layers { order: "low high top", apart: &[("top", "high::inner")] };
    let violations = |file: &str, code: &str| {
        let root = "mod low; mod high; mod top; pub use high::{inner::Thing, Other as Alias};";
        let high = "impl Base { pub fn extra(&self) {} }";
        let files =
            [("lib.rs", root), ("low/mod.rs", "struct Base;"), ("high.rs", high), (file, code)];
        layers.violations(&files.map(|(name, code)| (name.to_owned(), code.to_owned())))
    };
    for code in [
        "use crate::high::Other;",
        "use crate::{low::Base, high::{self}};",
        "use crate::Alias;",
        "use super::super::high;",
        "mod tests { use super::super::super::high; }",
        "fn f() { vec![crate::high::Other]; }",
        "fn f(base: Base) { base.extra() }",
    ] {
        assert_eq!(violations("low/file.rs", code), ["low/file.rs may not use `high`"], "{code}");
    }
    let code = "use crate::Thing;";
    assert_eq!(violations("top.rs", code), ["top.rs may not use `high::inner`"]);
    assert_eq!(violations("top.rs", "use crate::Alias; fn f(it: Base) { it.extra() }"), [""; 0]);
    assert_eq!(violations("low/file.rs", "/// See [`crate::high`].\nuse super::Base;"), [""; 0]);
    assert_eq!(violations("new.rs", ""), ["give `new` a place in tests/layers.rs"]);
}

impl Layers {
    fn violations(&self, sources: &[(String, String)]) -> Vec<String> {
        let mut files: BTreeMap<&str, Facts> =
            sources.iter().map(|(name, code)| (name.as_str(), Facts::of(name, code))).collect();
        let root = files.remove("lib.rs").expect("a crate has a root");
        let (mut violations, mut methods) = (BTreeSet::new(), BTreeMap::new());
        for (name, file) in &files {
            let layer = &file.module[0];
            if self.rank(layer).is_none() {
                violations.insert(format!("give `{layer}` a place in tests/layers.rs"));
                continue;
            }
            let paths = file.paths.iter().filter(|path| !path.is_empty());
            let paths = paths.map(|path| root.imports.get(&path[0]).unwrap_or(path));
            let by_path = paths.filter_map(|path| self.forbidden(layer, path));
            let methods =
                methods.entry(layer).or_insert_with(|| self.forbidden_methods(layer, &files));
            let by_call = file.calls.iter().filter_map(|name| methods.get(name).cloned());
            violations
                .extend(by_path.chain(by_call).map(|it| format!("{name} may not use `{it}`")));
        }
        Vec::from_iter(violations)
    }

    fn rank(&self, module: &str) -> Option<usize> {
        self.order.split_whitespace().position(|known| known == module)
    }

    /// The module on `path` that `layer` may not use, if there is one.
    fn forbidden(&self, layer: &str, path: &[String]) -> Option<String> {
        if self.rank(&path[0]) > self.rank(layer) {
            return Some(path[0].clone());
        }
        let path = path.join("::") + "::";
        let mut others = self.apart.iter().filter(|pair| pair.0 == layer).map(|pair| pair.1);
        others.find(|other| path.starts_with(&format!("{other}::"))).map(str::to_owned)
    }

    /// The methods that `layer` may not call, each with the module that defines it.
    ///
    /// A higher layer may add a method to a lower layer's type, and calling it takes no import.
    /// Types are not known here, so a name counts only if no allowed module has that function too.
    fn forbidden_methods(
        &self,
        layer: &str,
        files: &BTreeMap<&str, Facts>,
    ) -> BTreeMap<String, String> {
        let is_allowed = |file: &&Facts| self.forbidden(layer, &file.module).is_none();
        let (allowed, others): (Vec<_>, Vec<_>) = files.values().partition(is_allowed);
        let types = BTreeSet::from_iter(allowed.iter().flat_map(|file| &file.types));
        let functions = BTreeSet::from_iter(allowed.iter().flat_map(|file| &file.functions));
        let mut methods = BTreeMap::new();
        for file in others {
            for (of, name) in &file.methods {
                let extends = types.contains(of) && !file.types.contains(of);
                if extends && !functions.contains(name) && !STD_METHODS.contains(&name.as_str()) {
                    methods
                        .extend(self.forbidden(layer, &file.module).map(|it| (name.clone(), it)));
                }
            }
        }
        methods
    }
}

/// What one file declares and uses. It is read as tokens, so macros count and comments do not.
#[derive(Default)]
struct Facts {
    module: Vec<String>,
    /// The paths that start with `crate` or `super`, each as it would be written from the root.
    paths: Vec<Vec<String>>,
    /// The path behind each name that a `use` brings in.
    imports: BTreeMap<String, Vec<String>>,
    types: BTreeSet<String>,
    functions: BTreeSet<String>,
    /// The type and the name of each inherent method.
    methods: Vec<(String, String)>,
    calls: BTreeSet<String>,
}

impl Facts {
    fn of(name: &str, code: &str) -> Facts {
        let parts = name.trim_end_matches(".rs").split('/').filter(|&part| part != "mod");
        let module: Vec<String> = parts.map(str::to_owned).collect();
        let mut facts = Facts { module: module.clone(), ..Facts::default() };
        facts.read(code.parse().expect(name), &module, None);
        facts
    }

    fn read(&mut self, code: TokenStream, module: &[String], impl_of: Option<&str>) {
        let tokens = Vec::from_iter(code);
        let words = Vec::from_iter(tokens.iter().map(word));
        let words = Vec::from_iter(words.iter().map(String::as_str));
        for (at, token) in tokens.iter().enumerate() {
            match (&words[..at], &words[at..]) {
                (_, ["struct" | "enum", name, ..]) => _ = self.types.insert(name.to_string()),
                (_, ["fn", name, ..]) => {
                    self.functions.insert(name.to_string());
                    self.methods.extend(impl_of.map(|of| (of.to_owned(), name.to_string())));
                }
                (_, [".", name, "()", ..]) => _ = self.calls.insert(name.to_string()),
                (_, ["use", ..]) => self.imports.extend(expand(&tokens[at + 1..], Vec::new())),
                ([.., "super", ":", ":"], _) => {}
                (_, ["crate" | "super", ":", ":", ..]) => {
                    self.paths
                        .extend(expand(&tokens[at..], module.to_vec()).into_iter().map(|it| it.1));
                }
                _ => {}
            }
            let TokenTree::Group(group) = token else { continue };
            let item =
                words[..at].rsplit(|&word| word == "{}" || word == ";" || word == "[]").next();
            match (item.unwrap_or_default(), words[at]) {
                ([.., "mod", name], "{}") => {
                    self.read(group.stream(), &[module, &[name.to_string()]].concat(), None);
                }
                (["impl", head @ ..], "{}") if !head.contains(&"for") => {
                    let of =
                        head.iter().find(|it| it.len() > 1 && it.starts_with(char::is_uppercase));
                    self.read(group.stream(), module, of.copied());
                }
                _ => self.read(group.stream(), module, None),
            }
        }
    }
}

/// A token's text, or for a group only its brackets.
fn word(token: &TokenTree) -> String {
    let TokenTree::Group(group) = token else { return token.to_string() };
    match group.delimiter() {
        Delimiter::Brace => "{}",
        Delimiter::Bracket => "[]",
        Delimiter::Parenthesis | Delimiter::None => "()",
    }
    .to_owned()
}

/// The paths that `tokens` start with, after `path`, each with the name that it ends in. There are
/// several if they have braces, as in `a::{b, c as d}`.
fn expand(tokens: &[TokenTree], mut path: Vec<String>) -> Vec<(String, Vec<String>)> {
    let Some((first, rest)) = tokens.split_first() else { return Vec::new() };
    if let TokenTree::Group(group) = first {
        let inner = Vec::from_iter(group.stream());
        let branches = inner.split(|token| word(token) == ",");
        return branches.flat_map(|branch| expand(branch, path.clone())).collect();
    }
    match word(first).as_str() {
        "crate" => path.clear(),
        "super" => drop(path.pop()),
        name => path.push(name.to_owned()),
    }
    match rest {
        [a, b, rest @ ..] if word(a) == ":" && word(b) == ":" => expand(rest, path),
        [keyword, alias, ..] if word(keyword) == "as" => vec![(word(alias), path)],
        _ => vec![(word(first), path)],
    }
}

/// The name and the text of each Rust file under `folder`.
fn sources(folder: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let files = walkdir::WalkDir::new(&root).into_iter().map(|entry| entry.unwrap().into_path());
    let read = |path: std::path::PathBuf| {
        let name = path.strip_prefix(&root).unwrap().to_string_lossy().replace('\\', "/");
        (name, fs::read_to_string(path).unwrap())
    };
    files.filter(|path| path.extension().is_some_and(|it| it == "rs")).map(read).collect()
}
