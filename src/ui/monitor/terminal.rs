//! Takes the terminal over, shows frames on it, and gives it back.

use std::io::{self, Write};

use crossterm::cursor::{Hide, MoveTo, Show};
use crossterm::event::{DisableBracketedPaste, EnableBracketedPaste};
use crossterm::style::PrintStyledContent;
use crossterm::terminal::{
    self, Clear, ClearType, DisableLineWrap, EnableLineWrap, EnterAlternateScreen, LeaveAlternateScreen,
};
use crossterm::{execute, queue};

use super::frame::Frame;

pub struct Terminal {
    shown: Frame,
}

impl Terminal {
    pub fn take_over() -> io::Result<Self> {
        let report_panic = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            give_back();
            report_panic(panic);
        }));
        terminal::enable_raw_mode()?;
        let taken = Self { shown: Frame::default() };
        // Wrapping is off, in case the terminal draws some character wider than we reckon.
        execute!(io::stdout(), EnterAlternateScreen, DisableLineWrap, EnableBracketedPaste)?;
        Ok(taken)
    }

    pub fn blank_frame() -> io::Result<Frame> {
        let (width, height) = terminal::size()?;
        Ok(Frame::blank(width.into(), height.into()))
    }

    /// Sends only the rows that have changed.
    pub fn show(&mut self, frame: Frame) -> io::Result<()> {
        let is_resized = frame.area != self.shown.area;
        let mut bytes = Vec::new();
        queue!(bytes, Hide)?;
        for (at, row) in frame.rows.iter().enumerate() {
            if is_resized || *row != self.shown.rows[at] {
                queue!(bytes, MoveTo(0, at as u16), Clear(ClearType::CurrentLine))?;
                for span in row {
                    queue!(bytes, PrintStyledContent(span.clone()))?;
                }
            }
        }
        if let Some((column, row)) = frame.cursor {
            queue!(bytes, MoveTo(column as u16, row as u16), Show)?;
        }
        self.shown = frame;
        io::stdout().write_all(&bytes)?;
        io::stdout().flush()
    }

    /// Has the next frame sent whole, as when a resize has disturbed the screen.
    pub fn forget(&mut self) {
        self.shown = Frame::default();
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        give_back();
    }
}

fn give_back() {
    // After a hang-up there is no terminal left to give back.
    let _ = execute!(io::stdout(), DisableBracketedPaste, EnableLineWrap, LeaveAlternateScreen, Show);
    let _ = terminal::disable_raw_mode();
}
