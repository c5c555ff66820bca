//! The expressions inside a form, and the names that a tree takes from around it.

use std::collections::BTreeSet;

use cel::IdedExpr;
use cel::common::ast::{EntryExpr, Expr};

use super::{Form, Forms, Key};

impl Form {
    /// The names that it binds for its parts, but not for its operand.
    pub(crate) fn names(&self) -> Vec<&str> {
        match self {
            Self::Comprehension(of) => of.key.as_deref().into_iter().chain([&*of.item]).collect(),
            Self::Bind { name, .. } | Self::OptMap { name, .. } => vec![name],
            Self::Path(_) | Self::Or { .. } => Vec::new(),
        }
    }

    /// The expressions that it evaluates itself.
    pub(crate) fn parts(&self) -> Vec<&IdedExpr> {
        match self {
            Self::Path(path) => {
                let keys = path.steps.iter().map(|step| &step.key);
                keys.filter_map(|key| if let Key::Computed(key) = key { Some(key) } else { None })
                    .collect()
            }
            Self::Comprehension(of) => of.filter.iter().chain([&of.body]).collect(),
            Self::Bind { body, .. } | Self::OptMap { body, .. } => vec![body],
            Self::Or { fallback, .. } => vec![fallback],
        }
    }

    /// In the order of [`parts`](Self::parts).
    pub(crate) fn parts_mut(&mut self) -> Vec<&mut IdedExpr> {
        match self {
            Self::Path(path) => {
                let keys = path.steps.iter_mut().map(|step| &mut step.key);
                keys.filter_map(|key| if let Key::Computed(key) = key { Some(key) } else { None })
                    .collect()
            }
            Self::Comprehension(of) => of.filter.iter_mut().chain([&mut of.body]).collect(),
            Self::Bind { body, .. } | Self::OptMap { body, .. } => vec![body],
            Self::Or { fallback, .. } => vec![fallback],
        }
    }
}

impl Forms {
    /// The names that `tree` reads and does not bind itself.
    pub(crate) fn free_names<'a>(&'a self, tree: &'a IdedExpr) -> BTreeSet<&'a str> {
        let mut free = BTreeSet::new();
        self.find_free(tree, &mut Vec::new(), &mut free);
        free
    }

    fn find_free<'a>(
        &'a self,
        tree: &'a IdedExpr,
        bound: &mut Vec<&'a str>,
        free: &mut BTreeSet<&'a str>,
    ) {
        match &tree.expr {
            // The interpreter looks for a name with a dot in front among the globals only.
            Expr::Ident(name) if name.starts_with('.') || !bound.contains(&&**name) => {
                free.insert(name);
            }
            Expr::Call(call) => {
                for operand in call.target.as_deref().into_iter().chain(&call.args) {
                    self.find_free(operand, bound, free);
                }
                if let Some((form, _)) = self.of(call) {
                    let outer = bound.len();
                    bound.extend(form.names());
                    form.parts().into_iter().for_each(|part| self.find_free(part, bound, free));
                    bound.truncate(outer);
                }
            }
            Expr::List(list) => {
                list.elements.iter().for_each(|element| self.find_free(element, bound, free));
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.find_free(&entry.key, bound, free);
                        self.find_free(&entry.value, bound, free);
                    }
                }
            }
            // A bound name or a literal. Lowering leaves nothing else.
            _ => {}
        }
    }
}
