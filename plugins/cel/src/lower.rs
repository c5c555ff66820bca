//! From the parser's tree to the one that runs: names are checked, paths and macros become forms.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;

use cel::IdedExpr;
use cel::common::ast::{CallExpr, ComprehensionExpr, EntryExpr, Expr, LiteralValue, operators};

use crate::failure::explain;
use crate::forms::{Comprehension, Fold, Form, Forms, Key, Path, Step};
use crate::library::{self, Style};
use crate::program::is_identifier;
use crate::syntax::{TOO_DEEP, Text};

/// Evaluation recurses this far at most.
const MAX_DEPTH: usize = 100;
/// A variable is bound as one name with this prefix, which is also its place in the config.
pub(crate) const VARIABLES: &str = "variables.";
/// The global that only a controller has. The function `healthy` comes with it.
pub(crate) const CHILDREN: &str = "children";
/// The field in which the host puts a child's verdict.
pub(crate) const VERDICT: &str = "tributary.dev/health";
/// It stands between a loop's name and its number, in the name that trees have for the loop.
const LOOP_MARK: char = '@';
const TYPES: &str = "bool bytes double int list map null_type optional_type string type uint \
    google.protobuf.Duration google.protobuf.Timestamp";

/// Lowers the expressions of one config.
pub(crate) struct Lowering<'a> {
    globals: &'a [&'a str],
    /// The global whose fields can be named without it.
    implied: Option<&'a str>,
    variables: &'a BTreeMap<String, Text>,
    pub(crate) forms: Forms,
    /// Each NAME in a `sources.NAME`.
    pub(crate) sources: BTreeSet<String>,
    /// The variables that the latest expression uses, with their prefix.
    pub(crate) uses: BTreeSet<String>,
    /// Whether the latest expression uses a loop's name.
    pub(crate) uses_loop: bool,
    /// Whether any expression has an operator, a function or a type's name.
    pub(crate) needs_library: bool,
    /// Each NAME in a `children.NAME`, or `None` if no expression names `children`.
    pub(crate) entries: Option<BTreeSet<String>>,
    /// The loops around the expression, by the names that trees have for them.
    loops: Vec<String>,
    locals: Vec<String>,
    depth: usize,
}

/// What is wrong, and the word to point at.
struct Fault {
    cause: String,
    word: String,
    after_dot: bool,
}

type Lowered<T = Expr> = Result<T, Fault>;

fn fault<T>(word: &str, after_dot: bool, cause: impl Into<String>) -> Lowered<T> {
    Err(Fault { cause: cause.into(), word: word.into(), after_dot })
}

impl<'a> Lowering<'a> {
    pub(crate) fn new(
        globals: &'a [&'a str],
        implied: Option<&'a str>,
        variables: &'a BTreeMap<String, Text>,
    ) -> Self {
        Self {
            globals,
            implied,
            variables,
            forms: Forms::default(),
            sources: BTreeSet::new(),
            uses: BTreeSet::new(),
            uses_loop: false,
            needs_library: false,
            entries: None,
            loops: Vec::new(),
            locals: Vec::new(),
            depth: 0,
        }
    }

    /// Lets the next expressions use `name`, and returns what their trees call it.
    pub(crate) fn enter_loop(&mut self, name: &str, number: usize) -> Result<String, String> {
        let tree = Text::from(name).parse().unwrap_or_default();
        let is_name = is_identifier(name) && matches!(tree.expr, Expr::Ident(_));
        if !is_name || is_type(name) || name == "variables" || self.globals.contains(&name) {
            return Err("choose another name, of letters, digits and `_`, that has no meaning in an expression yet".into());
        }
        let name = format!("{name}{LOOP_MARK}{number}");
        self.loops.push(name.clone());
        Ok(name)
    }

    pub(crate) fn leave_loops(&mut self) {
        self.loops.clear();
    }

    pub(crate) fn expression(&mut self, text: &Text) -> Result<IdedExpr, String> {
        self.uses.clear();
        self.uses_loop = false;
        self.lower(text.parse()?)
            .map_err(|fault| text.at_word(&fault.word, fault.after_dot, &fault.cause))
    }

    fn lower(&mut self, tree: IdedExpr) -> Lowered<IdedExpr> {
        self.depth += 1;
        if self.depth > MAX_DEPTH {
            return fault("", false, TOO_DEEP);
        }
        let expr = match tree.expr {
            Expr::Call(call) if !is_step(&call) => self.call(call)?,
            path @ (Expr::Call(_) | Expr::Select(_) | Expr::Ident(_)) => self.path(path)?,
            Expr::Comprehension(expanded) => self.standard_macro(*expanded)?,
            Expr::List(mut list) => {
                list.elements.iter_mut().try_for_each(|element| self.in_place(element))?;
                Expr::List(list)
            }
            Expr::Map(mut map) => {
                for entry in &mut map.entries {
                    if let EntryExpr::MapEntry(entry) = &mut entry.expr {
                        self.in_place(&mut entry.key)?;
                        self.in_place(&mut entry.value)?;
                    }
                }
                Expr::Map(map)
            }
            literal @ Expr::Literal(_) => literal,
            Expr::Struct(_) | Expr::Unspecified => {
                return fault("{", false, "there are no message types; write a map, as {'a': 1}");
            }
        };
        self.depth -= 1;
        Ok(node(expr))
    }

    fn in_place(&mut self, tree: &mut IdedExpr) -> Lowered<()> {
        *tree = self.lower(mem::take(tree))?;
        Ok(())
    }

    /// Lowers `body` with `names` in scope.
    fn with(&mut self, names: &[String], body: IdedExpr) -> Lowered<IdedExpr> {
        self.locals.extend_from_slice(names);
        let body = self.lower(body)?;
        self.locals.truncate(self.locals.len() - names.len());
        Ok(body)
    }

    /// A whole chain of selections and indexes, which may be empty.
    fn path(&mut self, mut expr: Expr) -> Lowered {
        let is_test = matches!(&expr, Expr::Select(select) if select.test);
        let mut steps = Vec::new();
        let start = loop {
            expr = match expr {
                Expr::Select(select) if !select.test || steps.is_empty() => {
                    steps.push(Step { key: Key::Field(select.field.into()), is_optional: false });
                    select.operand.expr
                }
                Expr::Call(mut call) if is_step(&call) => {
                    let key = match self.lower(last(&mut call.args))? {
                        IdedExpr { expr: Expr::Literal(LiteralValue::String(name)), .. } => {
                            Key::Field(name)
                        }
                        computed => Key::Computed(computed),
                    };
                    steps.push(Step { key, is_optional: call.func_name != operators::INDEX });
                    last(&mut call.args).expr
                }
                start => break start,
            };
        };
        steps.reverse();

        let (start, operand) = match start {
            Expr::Ident(name) => {
                let name = self.resolve(name, &mut steps)?;
                (as_written(&name).to_owned(), node(Expr::Ident(name)))
            }
            other => (String::new(), self.lower(node(other))?),
        };
        match (steps.is_empty(), is_test) {
            (true, true) => fault("has", false, format!("`{start}` is always there")),
            (true, false) => Ok(operand.expr),
            _ => Ok(self.forms.add(Form::Path(Path { start, steps, is_test }), operand)),
        }
    }

    /// The name that a path starts from. Takes the steps that are part of it.
    fn resolve(&mut self, name: String, steps: &mut Vec<Step>) -> Lowered<String> {
        let field = |at: usize| match steps.get(at) {
            Some(Step { key: Key::Field(field), .. }) => Some(field.inner()),
            _ => None,
        };
        if self.locals.contains(&name) || is_type(&name) {
            self.needs_library |= is_type(&name);
            return Ok(name);
        }
        if let Some(known) = self.loop_named(&name).cloned() {
            self.uses_loop = true;
            return Ok(known);
        }
        if self.globals.contains(&&*name) {
            if name == CHILDREN {
                self.entries.get_or_insert_default().extend(field(0).map(str::to_owned));
            }
            self.sources.extend(field(0).filter(|_| name == "sources").map(str::to_owned));
            return Ok(name);
        }
        if name == "variables" {
            let Some(variable) = field(0).filter(|_| !steps[0].is_optional) else {
                return fault(&name, false, "write one variable, as `variables.NAME`");
            };
            if !self.variables.contains_key(variable) {
                return fault(variable, true, format!("unknown variable `{variable}`"));
            }
            let name = format!("{VARIABLES}{variable}");
            self.uses.insert(name.clone());
            steps.remove(0);
            return Ok(name);
        }
        let qualified = [Some(&*name), field(0), field(1)].map(Option::unwrap_or_default).join(".");
        if is_type(&qualified) {
            self.needs_library = true;
            steps.drain(..2);
            return Ok(qualified);
        }
        if let Some(global) = self.implied.filter(|_| name.starts_with(char::is_lowercase)) {
            steps.insert(0, Step { key: Key::Field(name.into()), is_optional: false });
            return Ok(global.to_owned());
        }
        let hint = if self.variables.contains_key(&name) {
            format!("write `{VARIABLES}{name}`")
        } else if steps.is_empty() && name.starts_with(char::is_uppercase) {
            format!("text needs quotes inside the expression, as \"'{name}'\" in YAML")
        } else {
            let loops = self.loops.iter().map(|name| as_written(name));
            let names: Vec<_> = self.globals.iter().copied().chain(loops).collect();
            format!("there are {} and variables", names.join(", "))
        };
        fault(&name, false, format!("unknown name `{name}`; {hint}"))
    }

    fn loop_named(&self, name: &str) -> Option<&String> {
        self.loops.iter().find(|known| as_written(known) == name)
    }

    fn call(&mut self, mut call: CallExpr) -> Lowered {
        if call.func_name == "healthy" && self.globals.contains(&CHILDREN) {
            return self.healthy(call);
        }
        let word = call.func_name.clone();
        let after_dot = call.target.is_some();
        if let Some(Expr::Ident(space)) = call.target.as_ref().map(|target| &target.expr)
            && library::is_namespace(space)
            && !self.locals.contains(space)
            && self.loop_named(space).is_none()
        {
            (call.func_name, call.target) = (format!("{space}.{word}"), None);
        }
        if !is_operator(&word) {
            let style = if call.target.is_some() { Style::Method } else { Style::Function };
            library::check_call(&call.func_name, style, call.args.len())
                .or_else(|cause| fault(&word, after_dot, cause))?;
        }

        let fold = match &*call.func_name {
            "all" => Fold::All,
            "exists" => Fold::Exists,
            "existsOne" | "exists_one" => Fold::ExistsOne,
            "transformList" => Fold::List,
            "transformMap" => Fold::Map,
            "transformMapEntry" => Fold::Entries,
            "sortBy" => Fold::SortBy,
            "cel.bind" | "optMap" | "optFlatMap" | "or" | "orValue" => return self.lazy(call),
            _ => {
                self.needs_library = true;
                call.target.iter_mut().try_for_each(|target| self.in_place(target))?;
                call.args.iter_mut().try_for_each(|arg| self.in_place(arg))?;
                library::prepare(&mut call)
                    .or_else(|error| fault(&word, after_dot, explain(&error)))?;
                return Ok(Expr::Call(call));
            }
        };
        let body = last(&mut call.args);
        let filter = (call.args.len() == 3).then(|| last(&mut call.args));
        let names = names(&word, call.args)?;
        self.comprehension(fold, *call.target.unwrap_or_default(), names, filter, body)
    }

    /// `healthy(a[b])` stands for `a[?b][?VERDICT].status.orValue('') == 'Healthy'`, so it is false
    /// for a child that does not exist.
    fn healthy(&mut self, mut call: CallExpr) -> Lowered {
        if call.target.is_some() || call.args.len() != 1 {
            let usage = "write `healthy(children.ENTRY[NAME])`";
            return fault("healthy", call.target.is_some(), usage);
        }
        let text = |text: &str| node(Expr::Literal(LiteralValue::String(text.to_owned().into())));
        let apply = |name: &str, target: Option<IdedExpr>, args| {
            node(Expr::Call(CallExpr {
                func_name: name.into(),
                target: target.map(Box::new),
                args,
            }))
        };
        let member = |of, key: &str| apply(operators::OPT_INDEX, None, vec![of, text(key)]);
        let child = match last(&mut call.args).expr {
            Expr::Call(index) if is_step(&index) => apply(operators::OPT_INDEX, None, index.args),
            Expr::Select(select) if !select.test => member(*select.operand, &select.field),
            other => node(other),
        };
        let status =
            apply("orValue", Some(member(member(child, VERDICT), "status")), vec![text("")]);
        Ok(self.lower(apply(operators::EQUALS, None, vec![status, text("Healthy")]))?.expr)
    }

    /// The calls whose last argument is evaluated later, or never.
    fn lazy(&mut self, mut call: CallExpr) -> Lowered {
        let function = call.func_name.trim_start_matches("cel.");
        let body = last(&mut call.args);
        let operand = call.target.map_or_else(|| last(&mut call.args), |target| *target);
        let operand = self.lower(operand)?;
        let mut names = names(function, call.args)?;
        let body = self.with(&names, body)?;
        let form = match (function, names.pop()) {
            ("bind", Some(name)) => Form::Bind { name, body },
            (_, Some(name)) => Form::OptMap { name, body, is_flat: function == "optFlatMap" },
            (_, None) => Form::Or { fallback: body, unwraps: function == "orValue" },
        };
        Ok(self.forms.add(form, operand))
    }

    /// The parser has expanded the standard macros, so their parts are read back from the step.
    fn standard_macro(&mut self, expanded: ComprehensionExpr) -> Lowered {
        let (operator, mut args) = parts(expanded.loop_step);
        // From `@result + [element]`.
        let appended = |mut args: Vec<IdedExpr>| match last(&mut args).expr {
            Expr::List(mut list) => last(&mut list.elements),
            _ => IdedExpr::default(),
        };
        let (fold, filter, body) = match &*operator {
            operators::LOGICAL_AND => (Fold::All, None, last(&mut args)),
            operators::LOGICAL_OR => (Fold::Exists, None, last(&mut args)),
            operators::ADD => (Fold::List, None, appended(args)),
            // `condition ? STEP : @result`
            _ => {
                let [_, step, condition] = [(); 3].map(|()| last(&mut args));
                match expanded.accu_init.expr {
                    Expr::List(_) => (Fold::List, Some(condition), appended(parts(step).1)),
                    _ => (Fold::ExistsOne, None, condition),
                }
            }
        };
        self.comprehension(fold, expanded.iter_range, vec![expanded.iter_var], filter, body)
    }

    fn comprehension(
        &mut self,
        fold: Fold,
        range: IdedExpr,
        mut names: Vec<String>,
        filter: Option<IdedExpr>,
        body: IdedExpr,
    ) -> Lowered {
        let range = self.lower(range)?;
        let filter = filter.map(|filter| self.with(&names, filter)).transpose()?;
        let body = self.with(&names, body)?;
        let (item, key) = (names.pop().unwrap_or_default(), names.pop());
        let comprehension = Comprehension { fold, key, item, filter, body };
        Ok(self.forms.add(Form::Comprehension(comprehension), range))
    }
}

/// A name in a tree, as its expression has it.
pub(crate) fn as_written(name: &str) -> &str {
    name.split_once(LOOP_MARK).map_or(name, |(written, _)| written)
}

fn is_type(name: &str) -> bool {
    TYPES.split(' ').any(|known| known == name)
}

/// The variables that a macro declares.
fn names(function: &str, args: Vec<IdedExpr>) -> Lowered<Vec<String>> {
    let mut names = Vec::new();
    for arg in args {
        match arg.expr {
            Expr::Ident(name) if !names.contains(&name) && !name.starts_with('.') => {
                names.push(name);
            }
            _ => return fault(function, true, "each variable must be a plain name of its own"),
        }
    }
    Ok(names)
}

/// The parser's names for operators, such as `_+_` and `@in`, which no identifier can spell.
fn is_operator(name: &str) -> bool {
    !name.starts_with('.') && name.contains(|c: char| c != '_' && !c.is_alphanumeric())
}

fn is_step(call: &CallExpr) -> bool {
    [operators::INDEX, operators::OPT_INDEX, operators::OPT_SELECT].contains(&&*call.func_name)
}

fn parts(call: IdedExpr) -> (String, Vec<IdedExpr>) {
    match call.expr {
        Expr::Call(call) => (call.func_name, call.args),
        _ => Default::default(),
    }
}

fn last(args: &mut Vec<IdedExpr>) -> IdedExpr {
    args.pop().unwrap_or_default()
}

fn node(expr: Expr) -> IdedExpr {
    IdedExpr { id: 0, expr }
}
