//! `tributary plugin`.

mod cases;
mod frozen;
mod inspect;
