//! Finds the fields that a program reads.
//!
//! The walk gives each part of the tree the places in the input that its value may come from.
//! Paths, comprehensions and a few functions pass places on. Anything else takes its operands
//! whole, so what this module does not know of costs memory and never a wrong result.

use std::collections::{BTreeMap, BTreeSet};

use cel::IdedExpr;
use cel::common::ast::{CallExpr, EntryExpr, Expr, operators};
use tributary_pointer::{EVERY, Pointer};
use tributary_sdk::Needs;

use crate::forms::{Comprehension, Fold, Form, Forms, Key, Path};
use crate::library::{IN, PLUS, emptiness_test};
use crate::place::{Place, Step, inside, object_depth};
use crate::program::{Loop, Program};

/// Past these, the walk asks for more instead. They keep it quick, and within the host's limits.
const MAX_STEPS: usize = 32;
const MAX_ORIGINS: usize = 32;
const MAX_FIELDS: usize = 256;

/// A value that is what `place` holds, inside this many `lists`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Origin<'a> {
    place: Place<'a>,
    lists: usize,
    /// Whether it may be wrapped in an optional.
    is_optional: bool,
}

type Origins<'a> = Vec<Origin<'a>>;

/// What the program reads of this source, or else of the parent or a transform's object.
pub(crate) fn of(program: &Program, source: Option<&str>) -> Needs {
    of_results(program, &[], program.results.values(), source)
}

/// The same for these loops and results, in place of the program's own results.
pub(crate) fn of_results<'a>(
    program: &'a Program,
    loops: &'a [Loop],
    results: impl Iterator<Item = &'a IdedExpr>,
    source: Option<&str>,
) -> Needs {
    let mut walk = Walk::new(&program.forms);
    program.variables.iter().for_each(|(name, tree)| walk.variable(name, tree));
    loops.iter().for_each(|of| walk.enter(of));
    results.for_each(|tree| walk.consume(tree));

    // A place that is only passed through is kept by what lies below it. If nothing does, a path
    // that ends there must still find it.
    let reached: Vec<_> = walk.reached.iter().collect();
    let is_end = |at: usize| reached.get(at + 1).is_none_or(|next| !next.starts_with(reached[at]));
    let ends = (0..reached.len()).filter(|at| is_end(*at)).map(|at| reached[at]);
    let ends = ends.filter(|place| place.len() > object_depth(place));

    let mut fields = BTreeSet::new();
    for steps in ends.chain(&walk.whole).filter_map(|place| inside(place, source)) {
        let segment = |step| if let Step::Field(key) = step { key } else { EVERY };
        fields.insert(steps.iter().copied().map(segment).collect::<Vec<_>>());
    }
    let is_covered = |field: &[&str]| (0..field.len()).any(|end| fields.contains(&field[..end]));
    let outermost: Vec<_> = fields.iter().filter(|field| !is_covered(field)).collect();
    if outermost.len() > MAX_FIELDS || outermost.iter().any(|field| field.is_empty()) {
        return Needs::everything();
    }
    Needs::fields(outermost.iter().map(|field| Pointer::new(field.iter().copied()).to_string()))
}

/// The places in the input that `tree` may read, also by way of variables and loops.
pub(crate) fn places_read<'a>(
    program: &'a Program,
    loops: &'a [Loop],
    tree: &'a IdedExpr,
) -> BTreeSet<Place<'a>> {
    let names = program.forms.free_names(tree);
    let loops = loops.iter().filter(|of| names.contains(&*of.name));
    let trees = loops.clone().map(|of| &of.list).chain([tree]);
    let mut walk = Walk::new(&program.forms);
    program.variables_used_by(trees).for_each(|(name, tree)| walk.variable(name, tree));
    loops.for_each(|of| walk.enter(of));
    walk.consume(tree);
    walk.whole.append(&mut walk.reached);
    walk.whole
}

/// The place in the config of the first expression that may read the `objects` of a group.
pub(crate) fn first_to_read_group_objects(program: &Program) -> Option<&str> {
    let mut walk = Walk::new(&program.forms);
    for (place, tree) in &program.variables {
        walk.variable(place, tree);
        if walk.has_read_group_objects() {
            return Some(place);
        }
    }
    program.results.iter().find_map(|(place, tree)| {
        walk.consume(tree);
        walk.has_read_group_objects().then_some(&**place)
    })
}

impl Origin<'_> {
    /// Whether it is there, whatever it holds and whatever is asked for below it. A field that
    /// holds a scalar is not, but an array keeps its length.
    fn is_always_kept(&self) -> bool {
        self.place.len() <= object_depth(&self.place) || self.place.last() == Some(&Step::Each)
    }

    /// Whether it is a list for certain.
    fn is_list(&self) -> bool {
        use Step::Field;
        let place = &self.place[..];
        self.lists > 0
            || matches!(place, [Field("sources"), _] | [Field("groups")])
            || matches!(place, [Field("groups"), _, Field("objects")])
    }

    /// Whether it is `children.NAME`, a map that has its keys whatever is asked for below it.
    fn is_children(&self) -> bool {
        self.lists == 0 && matches!(self.place[..], [Step::Field("children"), _])
    }

    /// Whether its size and its keys are known without any of its members' fields.
    fn has_fixed_keys(&self) -> bool {
        self.is_list() || self.is_children()
    }
}

struct Walk<'a> {
    forms: &'a Forms,
    /// The places of which everything is needed.
    whole: BTreeSet<Place<'a>>,
    /// The places at which a path or a comprehension arrives.
    reached: BTreeSet<Place<'a>>,
    variables: BTreeMap<&'a str, Origins<'a>>,
    locals: Vec<(&'a str, Origins<'a>)>,
}

impl<'a> Walk<'a> {
    fn new(forms: &'a Forms) -> Self {
        let (whole, reached, variables, locals) = Default::default();
        Self { forms, whole, reached, variables, locals }
    }

    fn variable(&mut self, name: &'a str, tree: &'a IdedExpr) {
        let origins = self.visit(tree);
        self.variables.insert(name, origins);
    }

    fn enter(&mut self, of: &'a Loop) {
        let list = self.visit(&of.list);
        let elements = self.descend(list, Step::Each);
        self.variables.insert(&of.name, elements);
    }

    fn has_read_group_objects(&self) -> bool {
        // To pass through `groups` or a group is not yet to read anything in it.
        let members = self.reached.iter().filter(|place| place.len() > 2);
        members.chain(&self.whole).any(|place| match place[..] {
            [Step::Field("groups"), _, Step::Field(key), ..] => key == "objects",
            [Step::Field("groups"), ..] => true,
            _ => false,
        })
    }

    fn visit(&mut self, tree: &'a IdedExpr) -> Origins<'a> {
        let origins = match &tree.expr {
            Expr::Ident(name) => self.name(name),
            Expr::Call(call) => match self.forms.of(call) {
                Some((form, operand)) => self.form(form, operand),
                None => self.call(call),
            },
            Expr::List(list) => {
                let elements =
                    list.elements.iter().flat_map(|element| self.visit(element)).collect();
                self.collected(elements)
            }
            Expr::Map(map) => {
                for entry in &map.entries {
                    if let EntryExpr::MapEntry(entry) = &entry.expr {
                        self.consume(&entry.key);
                        self.consume(&entry.value);
                    }
                }
                Vec::new()
            }
            // A literal. Lowering leaves nothing else.
            _ => Vec::new(),
        };
        let fits = origins.len() <= MAX_ORIGINS;
        self.keep(origins, |origin| fits && origin.place.len() <= MAX_STEPS)
    }

    fn name(&self, name: &'a str) -> Origins<'a> {
        let local =
            self.locals.iter().rfind(|(local, _)| *local == name).map(|(_, origins)| origins);
        match local.or(self.variables.get(name)) {
            Some(origins) => origins.clone(),
            None if ["parent", "object", "sources", "groups", "children"].contains(&name) => {
                vec![Origin { place: vec![Step::Field(name)], lists: 0, is_optional: false }]
            }
            None => Vec::new(),
        }
    }

    fn form(&mut self, form: &'a Form, operand: &'a IdedExpr) -> Origins<'a> {
        let operand = self.visit(operand);
        match form {
            Form::Path(path) => self.path(path, operand),
            Form::Comprehension(comprehension) => self.comprehension(comprehension, operand),
            Form::Bind { name, body } => {
                let value = self.present(operand);
                self.with(name, value, body)
            }
            Form::OptMap { name, body, .. } => {
                let inner = optional(self.present(operand), false);
                let result = self.with(name, inner, body);
                self.take_whole(result)
            }
            // A scalar in place of a container fails further on, so its absence hides no result.
            Form::Or { fallback, unwraps: true } => {
                [optional(operand, false), self.visit(fallback)].concat()
            }
            Form::Or { fallback, unwraps: false } => {
                [self.present(operand), self.visit(fallback)].concat()
            }
        }
    }

    fn path(&mut self, path: &'a Path, mut origins: Origins<'a>) -> Origins<'a> {
        for step in &path.steps {
            let key = match &step.key {
                Key::Field(name) => Step::Field(name.inner()),
                Key::Computed(key) => {
                    self.consume(key);
                    Step::Any
                }
            };
            origins = self.keep(origins, |origin| origin.place.len() < MAX_STEPS);
            origins = self.descend(origins, key);
            origins.iter_mut().for_each(|origin| origin.is_optional |= step.is_optional);
        }
        if path.is_test {
            self.present(origins);
            return Vec::new();
        }
        origins
    }

    fn comprehension(&mut self, of: &'a Comprehension, mut range: Origins<'a>) -> Origins<'a> {
        if let Some(key) = &of.key {
            // In a map, an entry counts by its key even if nothing of its value is read.
            range = self.keep(range, Origin::has_fixed_keys);
            self.locals.push((key, Vec::new()));
        }
        let items = self.descend(range, Step::Each);
        self.locals.push((&of.item, items.clone()));
        of.filter.iter().for_each(|filter| self.consume(filter));
        let results = self.visit(&of.body);
        self.locals.truncate(self.locals.len() - 1 - usize::from(of.key.is_some()));

        if of.fold == Fold::List {
            return self.collected(results);
        }
        self.take_whole(results);
        if of.fold == Fold::SortBy { self.collected(items) } else { Vec::new() }
    }

    fn call(&mut self, call: &'a CallExpr) -> Origins<'a> {
        let (name, mut operands): (_, Vec<_>) = match emptiness_test(call) {
            Some((value, _)) => ("size", vec![value]),
            None => {
                (&*call.func_name, call.target.as_deref().into_iter().chain(&call.args).collect())
            }
        };
        let count = operands.len();
        let passed = match name {
            operators::CONDITIONAL => operands.split_off(1),
            PLUS => operands.split_off(0),
            IN => operands.split_off(1),
            "slice" => operands.drain(..1).collect(),
            "size" | "reverse" | "flatten" | "first" | "last" | "hasValue" | "value"
                if count == 1 =>
            {
                operands.split_off(0)
            }
            _ => Vec::new(),
        };
        operands.into_iter().for_each(|operand| self.consume(operand));
        let origins: Origins = passed.into_iter().flat_map(|operand| self.visit(operand)).collect();

        match name {
            operators::CONDITIONAL => return origins,
            "value" => return optional(origins, false),
            IN => {
                self.keep(origins, Origin::is_children);
                return Vec::new();
            }
            "hasValue" => {
                self.present(origins);
                return Vec::new();
            }
            _ => {}
        }
        // The rest need nothing of a list's elements, but all of a string or a map.
        let lists = self.keep(origins, Origin::has_fixed_keys);
        let elements = self.descend(lists, Step::Each);
        match name {
            "size" => Vec::new(),
            "first" | "last" => optional(elements, true),
            "flatten" => {
                let (lists, others): (Origins, _) = elements.into_iter().partition(Origin::is_list);
                let is_object = |origin: &Origin| origin.place.len() == object_depth(&origin.place);
                let flat = [self.descend(lists, Step::Each), self.keep(others, is_object)].concat();
                self.collected(flat)
            }
            _ => self.collected(elements),
        }
    }

    fn with(&mut self, name: &'a str, value: Origins<'a>, body: &'a IdedExpr) -> Origins<'a> {
        self.locals.push((name, value));
        let origins = self.visit(body);
        self.locals.pop();
        origins
    }

    fn descend(&mut self, mut origins: Origins<'a>, step: Step<'a>) -> Origins<'a> {
        for origin in &mut origins {
            if origin.lists > 0 {
                origin.lists -= 1;
            } else {
                origin.place.push(step);
                self.reached.insert(origin.place.clone());
            }
        }
        origins
    }

    /// The origins of a list of these values.
    fn collected(&mut self, elements: Origins<'a>) -> Origins<'a> {
        let elements = self.present(elements);
        let mut lists = self.keep(elements, |origin| !origin.is_optional);
        lists.iter_mut().for_each(|origin| origin.lists += 1);
        lists
    }

    /// For a value whose mere presence can change a result.
    fn present(&mut self, origins: Origins<'a>) -> Origins<'a> {
        self.keep(origins, Origin::is_always_kept)
    }

    fn consume(&mut self, tree: &'a IdedExpr) {
        let origins = self.visit(tree);
        self.take_whole(origins);
    }

    fn take_whole(&mut self, origins: Origins<'a>) -> Origins<'a> {
        self.keep(origins, |_| false)
    }

    /// Goes on with the origins that pass `test`, and takes the others whole.
    fn keep(&mut self, origins: Origins<'a>, test: impl Fn(&Origin<'a>) -> bool) -> Origins<'a> {
        let (kept, others): (Origins, Origins) = origins.into_iter().partition(test);
        self.whole.extend(others.into_iter().map(|origin| origin.place));
        kept
    }
}

fn optional(mut origins: Origins<'_>, is_optional: bool) -> Origins<'_> {
    origins.iter_mut().for_each(|origin| origin.is_optional = is_optional);
    origins
}
