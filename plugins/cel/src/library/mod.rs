//! The functions that expressions can call: the interpreter's, and those that Kubernetes adds.

mod arithmetic;
mod equality;
mod lists;
mod network;
mod opaque;
mod order;
mod printing;
mod quantity;
mod reading;
pub(crate) mod regex;
mod scalar;
mod semver;
mod time;
mod url;

use std::sync::{Arc, LazyLock};

use cel::common::ast::{CallExpr, Expr, LiteralValue};
use cel::common::functions::Function;
use cel::common::types::{CelBool, CelInt, CelString, Type};
use cel::common::value::{CowVal, FromVal, Val};
use cel::{Env, ExecutionError, extensions};

pub(crate) use self::arithmetic::{PLUS, plus};
pub(crate) use self::equality::{IN, emptiness_test, is_empty_list};
pub(crate) use self::order::{compare, sort_by_key};
pub(crate) use self::quantity::as_quantity;
pub(crate) use self::reading::Reading;
pub(crate) use self::scalar::Scalar;
use crate::failure::{Evaluated, unexpected};

/// Each name with the numbers of arguments that it takes. A call of anything else is refused.
pub(crate) const FUNCTIONS: &str = "bool/1 bytes/1 cel.bind/3 cidr/1 double/1 duration/1 dyn/1 \
    has/1 int/1 ip/1 ip.isCanonical/1 isCIDR/1 isIP/1 isQuantity/1 isSemver/12 isURL/1 \
    lists.range/1 matches/2 optional.none/0 optional.of/1 optional.ofNonZeroValue/1 \
    optional.unwrap/1 quantity/1 semver/12 sets.contains/2 sets.equivalent/2 sets.intersects/2 \
    sign/1 size/1 string/1 strings.quote/1 timestamp/1 type/1 uint/1 url/1";
pub(crate) const METHODS: &str = "add/1 all/23 asApproximateFloat/0 asInteger/0 charAt/1 \
    compareTo/1 contains/1 containsCIDR/1 containsIP/1 distinct/0 endsWith/1 exists/23 \
    existsOne/23 exists_one/23 family/0 filter/2 find/1 findAll/12 first/0 flatten/01 format/1 \
    getDate/01 getDayOfMonth/01 getDayOfWeek/01 getDayOfYear/01 getEscapedPath/0 getFullYear/01 \
    getHost/0 getHostname/0 getHours/01 getMilliseconds/01 getMinutes/01 getMonth/01 getPort/0 \
    getQuery/0 getScheme/0 getSeconds/01 hasValue/0 indexOf/12 ip/0 isGlobalUnicast/0 \
    isGreaterThan/1 isInteger/0 isLessThan/1 isLinkLocalMulticast/0 isLinkLocalUnicast/0 \
    isLoopback/0 isSorted/0 isUnspecified/0 join/01 last/0 lastIndexOf/12 lowerAscii/0 major/0 \
    map/23 masked/0 matches/1 max/0 min/0 minor/0 optFlatMap/2 optMap/2 or/1 orValue/1 patch/0 \
    prefixLength/0 replace/23 reverse/0 sign/0 size/0 slice/2 sort/0 sortBy/2 split/12 \
    startsWith/1 sub/1 substring/12 sum/0 transformList/34 transformMap/34 transformMapEntry/34 \
    trim/0 unwrapOpt/0 upperAscii/0 value/0";

static ENV: LazyLock<Arc<Env>> = LazyLock::new(|| {
    let mut env = Env::stdlib();
    for extension in [extensions::lists, extensions::strings] {
        env.add_extension(extension).expect("an extension is added once");
    }
    let mut library = Library { env, overloads: 0 };
    for add in [
        arithmetic::add,
        equality::add,
        lists::add,
        network::add,
        order::add,
        printing::add,
        quantity::add,
        regex::add,
        semver::add,
        time::add,
        url::add,
    ] {
        add(&mut library);
    }
    Arc::new(library.env)
});

type Args<'b, 'v> = Vec<CowVal<'b, 'v>>;
type Answer<'b, 'v> = Evaluated<CowVal<'b, 'v>>;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Style {
    /// `name(x)`
    Function,
    /// `x.name()`
    Method,
}

pub(crate) fn env() -> Arc<Env> {
    ENV.clone()
}

pub(crate) fn is_namespace(name: &str) -> bool {
    ["cel", "ip", "lists", "optional", "sets", "strings"].contains(&name)
}

pub(crate) fn check_call(name: &str, style: Style, arguments: usize) -> Result<(), String> {
    let counts = |table: &'static str| {
        table.split(' ').find_map(|entry| entry.strip_prefix(name)?.strip_prefix('/'))
    };
    let (own, other, usage) = match style {
        Style::Function => (FUNCTIONS, METHODS, "a method; write it after a value and a dot"),
        Style::Method => (METHODS, FUNCTIONS, "no method; write the value in its brackets"),
    };
    match counts(own) {
        Some(counts) if counts.bytes().any(|count| usize::from(count - b'0') == arguments) => {
            Ok(())
        }
        Some(counts) => {
            let counts = counts.chars().map(String::from).collect::<Vec<_>>().join(" or ");
            Err(format!("the number of arguments to `{name}` is {counts}, not {arguments}"))
        }
        None if counts(other).is_some() => Err(format!("`{name}` is {usage}")),
        None => Err(format!("unknown function `{name}`")),
    }
}

/// Refuses a literal that cannot work. Where this library replaces one of the interpreter's
/// operators or functions, the call gets the name of the replacement, which has an `@` in front.
pub(crate) fn prepare(call: &mut CallExpr) -> Evaluated<()> {
    let name = &*call.func_name;
    let replaced: [&[&str]; 4] = [
        &["duration", "format", "sort", "string", "timestamp"],
        &arithmetic::OPERATORS,
        &equality::OPERATORS,
        &order::OPERATORS,
    ];
    if replaced.iter().any(|names| names.contains(&name)) {
        call.func_name.insert(0, '@');
    }
    let at = usize::from(call.func_name == "matches" && call.target.is_none());
    let Some(Expr::Literal(LiteralValue::String(text))) = call.args.get(at).map(|arg| &arg.expr)
    else {
        return Ok(());
    };
    match &*call.func_name {
        "matches" | "find" | "findAll" => regex::compile(text.inner()).map(drop),
        name @ ("@duration" | "@timestamp" | "cidr" | "ip" | "ip.isCanonical" | "quantity"
        | "semver" | "url")
            if call.args.len() == 1 =>
        {
            invoke(name, text).map(drop)
        }
        "containsIP" => invoke("ip", text).map(drop),
        "containsCIDR" => invoke("cidr", text).map(drop),
        _ => Ok(()),
    }
}

/// What `string(value)` gives.
pub(crate) fn to_string(value: &dyn Val) -> Evaluated<String> {
    Ok(text(&[invoke("@string", value)?], 0)?.into())
}

/// What `timestamp(text)` gives.
pub(crate) fn timestamp(text: &str) -> Evaluated<Box<dyn Val>> {
    invoke("@timestamp", &CelString::from(text.to_owned())).map(CowVal::into_owned)
}

fn invoke<'b, 'v>(name: &str, arg: &'b (dyn Val + 'v)) -> Answer<'b, 'v> {
    let args = vec![CowVal::Borrowed(arg)];
    let refusal = || ExecutionError::no_such_overload(name, vec![arg.get_type().name().into()]);
    ENV.find_overload(name, &args).ok_or_else(refusal)?(args)
}

/// Adds overloads. The interpreter calls one only with arguments of its types.
struct Library {
    env: Env,
    overloads: usize,
}

impl Library {
    fn function(&mut self, name: &str, types: &[&Type], function: Function) {
        let (id, types) = self.declare(types);
        self.env.add_overload(name, &id, types, function).expect("an overload is added once");
    }

    fn method(&mut self, name: &str, types: &[&Type], function: Function) {
        let (id, mut types) = self.declare(types);
        let target = types.remove(0);
        let added = self.env.add_member_overload(name, &id, target, types, function);
        added.expect("an overload is added once");
    }

    fn declare(&mut self, types: &[&Type]) -> (String, Vec<Type>) {
        self.overloads += 1;
        (self.overloads.to_string(), types.iter().map(|&type_| type_.to_owned()).collect())
    }
}

fn arg<'a, 'v, T: FromVal<'a, 'v> + Val>(
    args: &'a [CowVal<'_, 'v>],
    at: usize,
) -> Evaluated<&'a T> {
    args[at].downcast_ref().ok_or_else(|| unexpected(T::cel_type().name(), &*args[at]))
}

fn text<'a>(args: &'a [CowVal], at: usize) -> Evaluated<&'a str> {
    arg::<CelString>(args, at).map(CelString::inner)
}

pub(crate) fn as_text(value: &dyn Val) -> Option<&str> {
    value.downcast_ref::<CelString>().map(CelString::inner)
}

fn boolean<'b, 'v>(value: bool) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelBool::from(value)))
}

fn integer<'b, 'v>(value: i64) -> Answer<'b, 'v> {
    Ok(CowVal::owned(CelInt::from(value)))
}
