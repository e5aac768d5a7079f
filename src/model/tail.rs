//! The end of a stream, in bounded memory.

use std::collections::VecDeque;

#[derive(Debug)]
pub struct Tail {
    bytes: VecDeque<u8>,
    keep: usize,
    dropped: u64,
}

impl Tail {
    pub fn new(keep: usize) -> Self {
        Self { bytes: VecDeque::new(), keep, dropped: 0 }
    }

    pub fn push(&mut self, bytes: &[u8]) {
        self.push_and_show(bytes, |_| ());
    }

    /// Shows the bytes that no longer fit, in order, before it drops them.
    pub fn push_and_show(&mut self, bytes: &[u8], mut show: impl FnMut(&[u8])) {
        let excess = (self.bytes.len() + bytes.len()).saturating_sub(self.keep);
        let old = excess.min(self.bytes.len());
        let (front, back) = self.bytes.as_slices();
        show(&front[..old.min(front.len())]);
        show(&back[..old.saturating_sub(front.len())]);
        show(&bytes[..excess - old]);
        self.bytes.drain(..old);
        self.bytes.extend(&bytes[excess - old..]);
        self.dropped += excess as u64;
    }

    /// How many bytes came before those that are kept.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }

    pub fn bytes(&mut self) -> &[u8] {
        self.bytes.make_contiguous()
    }

    /// Leaves out a character that the cut went through.
    pub fn text(&mut self) -> String {
        let most = if self.dropped > 0 { 3 } else { 0 };
        let bytes = self.bytes();
        let torn = bytes.iter().take(most).take_while(|byte| *byte & 0xc0 == 0x80).count();
        String::from_utf8_lossy(&bytes[torn..]).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tail_keeps_whole_characters() {
        let mut tail = Tail::new(4);
        for piece in ["ab", "cdefg", "€", "xy"] {
            tail.push(piece.as_bytes());
        }
        assert_eq!((tail.text().as_str(), tail.dropped()), ("xy", 8));
    }
}
