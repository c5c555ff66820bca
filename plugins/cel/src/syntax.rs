//! An expression's text, its tree, and places in it.

use std::{fmt, iter};

use cel::IdedExpr;
use cel::parser::PrattParser;
use cel::parser::pratt_parser::{Lexer, Token, TokenKind};
use serde::{Deserialize, Deserializer, de};

/// The parser limits only the nesting of brackets, but chains of operators make its tree as deep.
/// This keeps the tree, and any value that one expression builds, within the stack. It also bounds
/// the parser's time, which grows with the square of a chain of calls.
const MAX_OPERATORS: usize = 500;

/// An expression as the config has it.
pub struct Text(String);

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(text.into())
    }
}

impl Text {
    /// The text itself.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// Splits `text` around the `}` that ends the expression at its start, if there is one. Braces
    /// in the expression's own strings and maps do not count.
    pub fn split_at_brace(text: &str) -> Option<(&str, &str)> {
        let (mut lexer, mut depth) = (Lexer::new(text), 0_usize);
        loop {
            let token = lexer.lex();
            match token.kind {
                TokenKind::TokEnd => return None,
                // Parsing the text up to the next brace will say what is wrong with it.
                TokenKind::TokError => {
                    let end = token.start + text.get(token.start..)?.find('}')?;
                    return Some((&text[..end], &text[end + 1..]));
                }
                TokenKind::TokLeftBrace => depth += 1,
                TokenKind::TokRightBrace if depth == 0 => {
                    return Some((&text[..token.start], &text[token.end..]));
                }
                TokenKind::TokRightBrace => depth -= 1,
                _ => {}
            }
        }
    }

    pub(crate) fn parse(&self) -> Result<IdedExpr, String> {
        // The parser would cut a stray letter of several bytes in half, and panic.
        let mut lexer = Lexer::new(&self.0);
        let mut operators = 0;
        loop {
            let token = lexer.lex();
            match token.kind {
                TokenKind::TokEnd => break,
                TokenKind::TokError => {
                    let cause = lexer.get_error().map_or("bad token", |error| &error.message);
                    return Err(self.at(token.start, cause));
                }
                kind => operators += usize::from(deepens(kind)),
            }
        }
        if operators > MAX_OPERATORS {
            return Err(format!(
                "it has more than {MAX_OPERATORS} operators and brackets; move parts into variables"
            ));
        }

        let parser =
            PrattParser::new().enable_optional_syntax(true).enable_ident_escape_syntax(true);
        parser.parse(&self.0).map_err(|failed| {
            // The later errors follow from the first. Those of a limit have no place.
            let too_deep = failed.errors.iter().any(|error| error.msg.contains("recursion limit"));
            match failed.errors.iter().find(|error| error.pos.0 > 0) {
                Some(error) if !too_deep => {
                    let cause = error.msg.trim_start_matches("Syntax error: ");
                    self.at(self.offset(error.pos), cause)
                }
                _ => TOO_DEEP.into(),
            }
        })
    }

    /// Puts `cause` at the first mention of `word`, after a dot or not. The tree has no places.
    pub(crate) fn at_word(&self, word: &str, after_dot: bool, cause: &str) -> String {
        let mut previous = TokenKind::TokEnd;
        let found = self.tokens().find(|token| {
            let follows_dot = previous == TokenKind::TokDot;
            previous = token.kind;
            follows_dot == after_dot && self.0.get(token.start..token.end) == Some(word)
        });
        found.map_or_else(|| cause.into(), |token| self.at(token.start, cause))
    }

    fn tokens(&self) -> impl Iterator<Item = Token> {
        let mut lexer = Lexer::new(&self.0);
        iter::repeat_with(move || lexer.lex())
            .take_while(|token| token.kind != TokenKind::TokEnd)
            .filter(|token| !matches!(token.kind, TokenKind::TokWhitespace | TokenKind::TokComment))
    }

    /// From the parser's line and column, which counts bytes.
    fn offset(&self, (line, column): (isize, isize)) -> usize {
        let above = self.0.split_inclusive('\n').take(line.unsigned_abs() - 1);
        above.map(str::len).sum::<usize>() + column.unsigned_abs().saturating_sub(1)
    }

    fn at(&self, offset: usize, cause: &str) -> String {
        let (before, after) = self.0.split_at(self.0.floor_char_boundary(offset));
        let line = before.split('\n').count();
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() + 1;
        match after.lines().next().unwrap_or_default() {
            "" => format!("line {line}, column {column}, at the end: {cause:.200}"),
            rest => format!("line {line}, column {column}, at `{rest:.20}`: {cause:.200}"),
        }
    }
}

pub(crate) const TOO_DEEP: &str = "it is nested too deeply; move parts into variables";

fn deepens(kind: TokenKind) -> bool {
    use TokenKind::*;
    let is_space = matches!(kind, TokWhitespace | TokComment | TokComma | TokColon);
    let is_word = matches!(kind, TokIdent | TokReservedWord | TokNull | TokTrue | TokFalse);
    let is_literal = matches!(kind, TokInt | TokUint | TokFloat | TokString | TokBytes);
    let closes = matches!(kind, TokRightParen | TokRightBracket | TokRightBrace);
    !(is_space || is_word || is_literal || closes)
}

/// YAML reads a plain `true` or `3` as no string, but each is an expression too.
impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(Visitor).map(Self)
    }
}

struct Visitor;

impl de::Visitor<'_> for Visitor {
    type Value = String;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an expression as a string; in YAML, put it in quotes or after `|`")
    }

    fn visit_str<E>(self, text: &str) -> Result<String, E> {
        Ok(text.into())
    }

    fn visit_bool<E>(self, value: bool) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_i64<E>(self, value: i64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_u64<E>(self, value: u64) -> Result<String, E> {
        Ok(value.to_string())
    }

    fn visit_f64<E>(self, value: f64) -> Result<String, E> {
        Ok(format!("{value:?}"))
    }
}
