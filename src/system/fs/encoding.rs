//! Bytes to text and back, so that a file keeps the encoding it was saved in.

use std::borrow::Cow;

use encoding_rs::{UTF_8, UTF_16BE, UTF_16LE, WINDOWS_1252};

#[derive(Clone, Debug)]
pub struct Encoding {
    charset: &'static encoding_rs::Encoding,
    bom: Vec<u8>,
}

/// The error completes "cannot read FILE: ...".
pub fn decode(bytes: &[u8]) -> Result<(String, Encoding), &'static str> {
    let marked = encoding_rs::Encoding::for_bom(bytes);
    let (bom, body) = bytes.split_at(marked.map_or(0, |(_, length)| length));
    let charset = match (marked, bytes) {
        (_, [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..]) => return Err("it is saved as UTF-32"),
        (Some((charset, _)), _) if charset != UTF_8 => charset,
        (_, [1..=0x7f, 0, 1..=0xff, 0, ..]) => UTF_16LE,
        (_, [0, 1..=0x7f, 0, 1..=0xff, ..]) => UTF_16BE,
        _ if str::from_utf8(body).is_ok() => UTF_8,
        // Any bytes read and write back unchanged in it.
        _ => WINDOWS_1252,
    };
    let text = charset
        .decode_without_bom_handling_and_without_replacement(body)
        .ok_or("it starts as UTF-16 but is damaged, or text in another encoding was added to it")?;
    Ok((text.into_owned(), Encoding { charset, bom: bom.into() }))
}

impl Encoding {
    /// A character that the encoding lacks becomes a markdown character reference.
    pub fn encode<'a>(&self, text: &'a str) -> Cow<'a, [u8]> {
        // encoding_rs writes no UTF-16.
        let body = if self.charset == UTF_16LE {
            text.encode_utf16().flat_map(u16::to_le_bytes).collect()
        } else if self.charset == UTF_16BE {
            text.encode_utf16().flat_map(u16::to_be_bytes).collect()
        } else {
            self.charset.encode(text).0
        };
        if self.bom.is_empty() { body } else { [&self.bom, &*body].concat().into() }
    }
}
