//! How a loop's plan was read, in a line or two.

use super::Entry;
use super::nodes::Board;
use crate::model::text;
use crate::tasks::tracker::Reading;

impl Board {
    /// Empty where there is nothing to guess, as in a flow's own queue.
    pub fn reading(&self, loop_index: usize) -> Vec<String> {
        let tracker = self.snapshots[loop_index].tracker.as_deref();
        let Some(Reading { kind, order, remarks }) = tracker.and_then(|tracker| tracker.reading()) else {
            return Vec::new();
        };
        let (mut total, mut open) = (0, 0);
        for entry in self.entries_of(loop_index).filter(Entry::is_work) {
            total += 1;
            open += usize::from(!entry.state().is_closed());
        }
        let spec = &self.flow.loops[loop_index];
        if total == 0 || !spec.assigns_items() || spec.is_do_list {
            return Vec::new();
        }
        let open = if open < total { format!(" ({open} open)") } else { String::new() };
        let mut lines = vec![format!("read as {kind}: {}{open}, {order}", text::count(total, "item"))];
        if !remarks.is_empty() {
            lines.push(remarks.join("; "));
        }
        lines
    }
}
