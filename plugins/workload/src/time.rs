//! The times in a status.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub(crate) struct Time(Timestamp);

impl Time {
    pub(crate) fn parse(text: &str) -> Option<Self> {
        text.parse().ok().map(Self)
    }
}

impl TryFrom<String> for Time {
    type Error = jiff::Error;

    fn try_from(text: String) -> Result<Self, jiff::Error> {
        text.parse().map(Self)
    }
}

impl From<Time> for String {
    fn from(Time(time): Time) -> Self {
        time.to_string()
    }
}

pub(crate) fn time(status: &Value, name: &str) -> Option<Time> {
    Time::parse(status[name].as_str()?)
}

pub(crate) fn set_time(status: &mut Value, name: &str, time: Option<Time>) {
    if let Some(Time(time)) = time {
        status[name] = format!("{time:.0}").into();
    }
}
