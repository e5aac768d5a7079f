//! A template's output, and which of the launch's values are in it.

use super::context::Context;

/// A few tags can repeat a large value without end.
pub const MAX_BYTES: usize = 16 << 20;

pub struct Filled<'a> {
    pub text: String,
    pub printed: Printed,
    context: &'a Context,
}

/// Handlebars writes each value as one piece. Searching the text instead would find the title "work"
/// in "Do the work".
#[derive(Clone, Copy, Default)]
pub struct Printed {
    pub title: bool,
    pub body: bool,
    pub feedback: bool,
    pub stage: bool,
    /// A list of all the stages does not say which is this launch's.
    pub other_stage: bool,
}

impl<'a> Filled<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { text: String::new(), printed: Printed::default(), context }
    }
}

impl handlebars::Output for Filled<'_> {
    fn write(&mut self, piece: &str) -> std::io::Result<()> {
        if self.text.len() + piece.len() > MAX_BYTES {
            return Err(std::io::ErrorKind::FileTooLarge.into());
        }
        self.text.push_str(piece);

        let Self { printed, context, .. } = self;
        if let Some(item) = &context.item {
            printed.title |= piece == item.title;
            printed.body |= piece == item.body;
        }
        printed.feedback |= piece == context.feedback;
        if piece == context.stage {
            printed.stage = true;
        } else if context.stages.iter().any(|stage| stage == piece) {
            printed.other_stage = true;
        }
        Ok(())
    }
}
