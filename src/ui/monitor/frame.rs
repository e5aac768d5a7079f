//! One screenful of styled text, and the areas that it is shared out in.

use console::{measure_text_width, truncate_str};
use crossterm::style::{StyledContent, Stylize};

pub type Span = StyledContent<String>;
pub type Line = Vec<Span>;

pub fn width_of(line: &Line) -> usize {
    line.iter().map(|span| measure_text_width(span.content())).sum()
}

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Area {
    pub left: usize,
    pub top: usize,
    pub width: usize,
    pub height: usize,
}

impl Area {
    pub fn take_top(&mut self, rows: usize) -> Self {
        let taken = Self { height: rows.min(self.height), ..*self };
        self.top += taken.height;
        self.height -= taken.height;
        taken
    }

    pub fn take_bottom(&mut self, rows: usize) -> Self {
        let kept = self.take_top(self.height.saturating_sub(rows));
        std::mem::replace(self, kept)
    }
}

#[derive(Default)]
pub struct Frame {
    pub area: Area,
    pub rows: Vec<Line>,
    /// Its column and row; none while it is hidden.
    pub cursor: Option<(usize, usize)>,
}

impl Frame {
    pub fn blank(width: usize, height: usize) -> Self {
        Self { area: Area { left: 0, top: 0, width, height }, rows: vec![Line::new(); height], cursor: None }
    }

    /// What does not fit is cut off. Areas that stand side by side are filled from the left.
    pub fn fill(&mut self, area: Area, lines: Vec<Line>) {
        for (row, line) in self.rows.iter_mut().skip(area.top).take(area.height).zip(lines) {
            row.push(" ".repeat(area.left.saturating_sub(width_of(row))).stylize());
            let mut room = area.width;
            for span in line {
                let shown = truncate_str(span.content(), room, "").into_owned();
                room = room.saturating_sub(measure_text_width(span.content()));
                row.push(span.style().apply(shown));
            }
        }
    }
}
