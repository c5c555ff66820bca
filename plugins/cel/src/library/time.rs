//! `timestamp` and `duration`, where the interpreter's own differ from Kubernetes'.

use cel::common::types::{CelString, CelTimestamp, DYN_TYPE};
use cel::common::value::CowVal;

use super::{Answer, Args, Library, arg, invoke};
use crate::failure::failure;

pub(super) fn add(library: &mut Library) {
    library.function("@timestamp", &[&DYN_TYPE], timestamp);
    library.function("@duration", &[&DYN_TYPE], duration);
}

/// The interpreter keeps the offset of the text, and would give the hours there instead of in UTC.
fn timestamp<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let time = invoke("timestamp", &*args[0]).map_err(|error| {
        let Some(text) = args[0].downcast_ref::<CelString>() else { return error };
        failure(format!("'{:.64}' is no timestamp such as 2026-01-31T12:00:00Z", text.inner()))
    })?;
    let utc = arg::<CelTimestamp>(&[time], 0)?.inner().to_utc();
    Ok(CowVal::owned(CelTimestamp::from(utc.fixed_offset())))
}

/// The interpreter stops at what it cannot read, and would take `1h30` or `1h2d` for an hour.
fn duration<'b, 'v>(args: Args<'b, 'v>) -> Answer<'b, 'v> {
    let Some(text) = args[0].downcast_ref::<CelString>().map(CelString::inner) else {
        return Ok(CowVal::Owned(invoke("duration", &*args[0])?.into_owned()));
    };
    let plain = CelString::from(text.replace(['µ', 'μ'], "u"));
    match invoke("duration", &plain) {
        Ok(duration) if is_duration(plain.inner()) => Ok(CowVal::Owned(duration.into_owned())),
        _ => Err(failure(format!("'{text:.64}' is no duration such as 1h30m, up to 292 years"))),
    }
}

fn is_duration(text: &str) -> bool {
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return true;
    }
    while !rest.is_empty() {
        let unit = rest.trim_start_matches(|c: char| c == '.' || c.is_ascii_digit());
        let is_number = rest[..rest.len() - unit.len()].parse::<f64>().is_ok();
        match ["ns", "us", "ms", "s", "m", "h"].iter().find_map(|name| unit.strip_prefix(name)) {
            Some(next) if is_number => rest = next,
            _ => return false,
        }
    }
    true
}
