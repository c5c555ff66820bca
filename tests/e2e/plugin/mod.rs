//! `tributary plugin`.

mod cases;
mod frozen;
mod gzip;
mod inspect;
mod manifest;
