//! Kubernetes' quantity functions, on the SDK's exact type.

use cel::common::traits::{Adder, Subtractor};
use cel::common::types::{CelDouble, CelInt, CelString, DYN_TYPE, Kind, Type};
use cel::common::value::{CowVal, Val};
use tributary_sdk::Quantity;

use super::opaque::{self, Custom, Opaque, inner, wrap};
use super::{Answer, Args, Library, boolean, integer};
use crate::failure::{Evaluated, failure, unexpected};
use crate::forms::is_optional;

static TYPE: Type = Type::simple_type(Kind::Opaque, "kubernetes.Quantity");

pub(super) fn add(library: &mut Library) {
    opaque::add::<Quantity>(library);
    library.function("quantity", &[&DYN_TYPE], |args| wrap(read(&*args[0])?));
    library.function("isQuantity", &[&DYN_TYPE], |args| {
        if is_optional(&*args[0]) {
            return Err(unexpected("a string or a number", &*args[0]));
        }
        boolean(read(&*args[0]).is_ok())
    });
    // Kubernetes documents a method, and declares a function.
    library.method("sign", &[&TYPE], sign);
    library.function("sign", &[&TYPE], sign);
    library.method("isInteger", &[&TYPE], |args| boolean(to_integer(*inner(&args, 0)?).is_some()));
    library.method("asInteger", &[&TYPE], |args| {
        let whole = to_integer(*inner(&args, 0)?);
        integer(whole.ok_or_else(|| failure("the quantity is no whole number of 64 bits"))?)
    });
    library.method("asApproximateFloat", &[&TYPE], |args| {
        Ok(CowVal::owned(CelDouble::from(inner::<Quantity>(&args, 0)?.to_f64())))
    });
    library.method("add", &[&TYPE, &DYN_TYPE], |args| plus(*inner(&args, 0)?, &*args[1]));
    library.method("sub", &[&TYPE, &DYN_TYPE], |args| minus(*inner(&args, 0)?, &*args[1]));
}

pub(crate) fn as_quantity(value: &dyn Val) -> Option<Quantity> {
    value.downcast_ref::<Opaque<Quantity>>().map(|quantity| quantity.0)
}

/// A field for a quantity may hold a number as well as a string.
fn read(value: &dyn Val) -> Evaluated<Quantity> {
    if let Some(text) = value.downcast_ref::<CelString>() {
        text.inner().parse().map_err(failure)
    } else if let Some(number) = value.downcast_ref::<CelDouble>() {
        number.inner().to_string().parse().map_err(failure)
    } else {
        term(value)
    }
}

fn term(value: &dyn Val) -> Evaluated<Quantity> {
    match (value.downcast_ref::<Opaque<Quantity>>(), value.downcast_ref::<CelInt>()) {
        (Some(quantity), _) => Ok(quantity.0),
        (_, Some(units)) => Ok((*units.inner()).into()),
        _ => Err(unexpected("a quantity", value)),
    }
}

fn plus<'b, 'v>(quantity: Quantity, other: &dyn Val) -> Answer<'b, 'v> {
    wrap(quantity.checked_add(term(other)?).map_err(failure)?)
}

fn minus<'b, 'v>(quantity: Quantity, other: &dyn Val) -> Answer<'b, 'v> {
    wrap(quantity.checked_sub(term(other)?).map_err(failure)?)
}

fn sign<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    integer(inner::<Quantity>(&args, 0)?.cmp(&Quantity::ZERO) as i64)
}

/// A float comes within a few thousand of any 64-bit integer, and holds that difference exactly.
fn to_integer(quantity: Quantity) -> Option<i64> {
    let near = quantity.to_f64() as i64;
    let rest = quantity.checked_sub(near.into()).ok()?.to_f64().round() as i64;
    near.checked_add(rest).filter(|whole| quantity == Quantity::from(*whole))
}

impl Custom for Quantity {
    const IS_ORDERED: bool = true;

    fn cel_type() -> &'static Type {
        &TYPE
    }

    fn arithmetic(
        quantity: &Opaque<Self>,
    ) -> Option<(&(dyn Adder + 'static), &(dyn Subtractor + 'static))> {
        Some((quantity, quantity))
    }
}

impl Adder for Opaque<Quantity> {
    fn add<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Answer<'b, 'v>
    where
        Self: 'v,
    {
        plus(self.0, other)
    }
}

impl Subtractor for Opaque<Quantity> {
    fn sub<'b, 'v>(&'b self, other: &(dyn Val + 'v)) -> Answer<'b, 'v>
    where
        Self: 'v,
    {
        minus(self.0, other)
    }
}
