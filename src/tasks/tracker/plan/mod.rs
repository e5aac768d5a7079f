//! A markdown plan as its author meant it. The scan has found the boxes and the headings; this works
//! out which of them are the work, what belongs to each, and what runs in order.

mod context;
mod needs;
mod numbering;
mod order;
mod outline;
mod reading;
mod roadmap;
mod scanned;
mod step_text;
mod task;
mod task_draft;
mod unit;

pub use scanned::Plan;
pub use task::new_task;
pub use task_draft::TaskDraft;

use crate::model::diagnostic::Result;
use crate::model::flow::Unit;

pub fn read(plan: &mut Plan) -> Result<()> {
    let goes_by_boxes = plan.options.unit == Unit::Box;
    outline::find_ends(&mut plan.layout.headings, plan.text.len());
    if !goes_by_boxes {
        unit::settle_unit(plan)?;
    }
    step_text::attach_step_text(plan);
    plan.layout.after_last_item = plan.last_in_queue.map(|at| plan.layout.spans[at].anchor(plan.text));
    if !goes_by_boxes {
        roadmap::link_roadmap(plan);
        order::set_order(plan);
    }
    Ok(())
}
