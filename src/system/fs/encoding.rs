//! Bytes to text and back, so that a file keeps the encoding it was saved in.

use std::borrow::Cow;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Encoding {
    charset: Charset,
    bom: &'static [u8],
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Charset {
    #[default]
    Utf8,
    Utf16 {
        big_endian: bool,
    },
    /// Latin-1 with Windows' punctuation. Any bytes read and write back unchanged in it.
    Western,
}

/// Bytes 0x80 to 0x9F in Windows-1252. Its five gaps stand for themselves.
const WESTERN: [char; 32] = [
    '€', '\u{81}', '‚', 'ƒ', '„', '…', '†', '‡', 'ˆ', '‰', 'Š', '‹', 'Œ', '\u{8d}', 'Ž', '\u{8f}', '\u{90}',
    '‘', '’', '“', '”', '•', '–', '—', '˜', '™', 'š', '›', 'œ', '\u{9d}', 'ž', 'Ÿ',
];

/// The error completes "cannot read FILE: ...".
pub fn decode(mut bytes: Vec<u8>) -> Result<(String, Encoding), &'static str> {
    let (charset, bom): (Charset, &'static [u8]) = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] | [0, 0, 0xfe, 0xff, ..] => return Err("it is saved as UTF-32"),
        [0xef, 0xbb, 0xbf, ..] => (Charset::Utf8, b"\xef\xbb\xbf"),
        [0xff, 0xfe, ..] => (Charset::Utf16 { big_endian: false }, b"\xff\xfe"),
        [0xfe, 0xff, ..] => (Charset::Utf16 { big_endian: true }, b"\xfe\xff"),
        [1..=0x7f, 0, 1..=0xff, 0, ..] => (Charset::Utf16 { big_endian: false }, b""),
        [0, 1..=0x7f, 0, 1..=0xff, ..] => (Charset::Utf16 { big_endian: true }, b""),
        _ => (Charset::Utf8, b""),
    };
    bytes.drain(..bom.len());
    if let Charset::Utf16 { big_endian } = charset {
        let unit = if big_endian { u16::from_be_bytes } else { u16::from_le_bytes };
        let (pairs, odd) = bytes.as_chunks::<2>();
        let text: Result<String, _> = char::decode_utf16(pairs.iter().copied().map(unit)).collect();
        return match text {
            Ok(text) if odd.is_empty() => Ok((text, Encoding { charset, bom })),
            _ => Err("it starts as UTF-16 but is damaged, or text in another encoding was added to it"),
        };
    }
    Ok(match String::from_utf8(bytes) {
        Ok(text) => (text, Encoding { charset, bom }),
        Err(error) => {
            let letter = |&byte: &u8| match byte {
                0x80..=0x9f => WESTERN[usize::from(byte - 0x80)],
                _ => char::from(byte),
            };
            (error.as_bytes().iter().map(letter).collect(), Encoding { charset: Charset::Western, bom })
        }
    })
}

impl Encoding {
    /// A character that the encoding lacks becomes a markdown character reference.
    pub fn encode(self, text: &str) -> Cow<'_, [u8]> {
        let mut bytes = self.bom.to_vec();
        match self.charset {
            Charset::Utf8 if bytes.is_empty() => return text.as_bytes().into(),
            Charset::Utf8 => bytes.extend_from_slice(text.as_bytes()),
            Charset::Utf16 { big_endian } => {
                let pair = if big_endian { u16::to_be_bytes } else { u16::to_le_bytes };
                bytes.extend(text.encode_utf16().flat_map(pair));
            }
            Charset::Western => {
                for letter in text.chars() {
                    let plain = u8::try_from(letter).ok().filter(|byte| !(0x80..=0x9f).contains(byte));
                    let special =
                        || (0x80..=0x9f).zip(WESTERN).find(|pair| pair.1 == letter).map(|pair| pair.0);
                    match plain.or_else(special) {
                        Some(byte) => bytes.push(byte),
                        None => bytes.extend(format!("&#{};", u32::from(letter)).bytes()),
                    }
                }
            }
        }
        bytes.into()
    }
}
