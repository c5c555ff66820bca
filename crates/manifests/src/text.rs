//! Converts between a file's bytes and text whose lines end in `\n`.

use encoding_rs::{Encoding, UTF_8, UTF_16LE};
use similar::{DiffableStr, TextDiff};

use crate::error::{Cause, ParseError};

/// Decodes UTF-8, or UTF-16 with a byte-order mark, as kubectl does. Invalid bytes are an error,
/// because a name with a replaced character would silently match nothing.
pub(crate) fn decode(bytes: Vec<u8>) -> Result<String, ParseError> {
    // Each step frees the text of the one before, so there are never more than two copies.
    let (mut text, encoding, is_malformed) = match String::from_utf8(bytes) {
        Ok(text) => (text, UTF_8, false),
        Err(error) => {
            let bytes = error.into_bytes();
            let (text, encoding, is_malformed) = UTF_8.decode(&bytes);
            (text.into_owned(), encoding, is_malformed)
        }
    };
    for ending in ["\r\n", "\r"] {
        if text.contains('\r') {
            text = text.replace(ending, "\n");
        }
    }
    // When files are joined by `cat`, each one's byte-order mark ends up at the start of a line.
    if text.contains('\u{FEFF}') {
        text = text.trim_start_matches('\u{FEFF}').replace("\n\u{FEFF}", "\n");
    }
    let line_at = |offset| text[..offset].split('\n').count() as u32;
    if is_malformed {
        let offset = text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        return Err(Cause::Encoding(encoding.name()).at(line_at(offset)));
    }
    match text.bytes().enumerate().find(|&(_, byte)| byte < b' ' && byte != b'\t' && byte != b'\n')
    {
        Some((offset, 0)) => Err(Cause::NullCharacter.at(line_at(offset))),
        Some((offset, byte)) => Err(Cause::ControlCharacter(byte).at(line_at(offset))),
        None => Ok(text),
    }
}

/// Encodes `after`, an edited copy of the text `before` that was decoded from `original`. The result
/// has the original's encoding and byte-order mark, and an unchanged line keeps its own ending.
pub(crate) fn encode_like(original: &[u8], before: &str, after: &str) -> Vec<u8> {
    let (raw, encoding, _) = UTF_8.decode(original);
    let raw_lines = raw.tokenize_lines();
    let first_line = raw_lines.first().copied().unwrap_or_default();
    let ending = ["\r\n", "\r"].into_iter().find(|ending| first_line.ends_with(ending));

    let mut text = Encoding::for_bom(original).map_or("", |_| "\u{FEFF}").to_owned();
    for change in TextDiff::from_lines(before, after).iter_all_changes() {
        match (change.old_index().and_then(|index| raw_lines.get(index)), change.new_index()) {
            (Some(unchanged), Some(_)) => text += unchanged,
            (None, Some(_)) => text += &change.value().replace('\n', ending.unwrap_or("\n")),
            (_, None) => {}
        }
    }
    if encoding == UTF_8 {
        return text.into();
    }
    // encoding_rs has no encoder for UTF-16.
    let to_bytes = if encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
    text.encode_utf16().flat_map(to_bytes).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
        text.encode_utf16().flat_map(bytes).collect()
    }

    fn refusal(bytes: impl Into<Vec<u8>>) -> String {
        decode(bytes.into()).unwrap_err().in_file("f").to_string()
    }

    #[test]
    fn every_encoding_and_line_ending_gives_the_same_text() {
        let clean = format!("a: é😀\nb: {}\n", "語".repeat(100));
        for ending in ["\n", "\r\n", "\r"] {
            let text = clean.replace('\n', ending);
            let marked = format!("\u{FEFF}{text}");
            let (little, big) =
                (utf16(&marked, u16::to_le_bytes), utf16(&marked, u16::to_be_bytes));
            for bytes in [little, big, marked.into(), text.into()] {
                assert_eq!(decode(bytes).unwrap(), clean);
            }
        }
    }

    #[test]
    fn joined_files_lose_their_byte_order_marks() {
        assert_eq!(decode("\u{FEFF}a\n\u{FEFF}---\n".into()).unwrap(), "a\n---\n");
    }

    #[test]
    fn invalid_text_gets_its_line_and_cause() {
        assert_eq!(
            refusal(b"a\nb: \xE9\n"),
            "f:2: the text is not valid UTF-8; save the file as UTF-8"
        );
        let cut = [utf16("\u{FEFF}a\n\nb", u16::to_le_bytes), vec![0x3D, 0xD8]].concat();
        assert!(refusal(cut).starts_with("f:3: the text is not valid UTF-16LE"));
        assert!(refusal(b"\xFF\xFE\0\0a\0\0\0").contains("UTF-32"));
        assert!(refusal(utf16("a: b", u16::to_le_bytes)).contains("without a byte-order mark"));
        assert!(refusal("a\nb\0").starts_with("f:2: the control character U+0000"));
    }
}
