//! An item's commit for a pull request: built and tested as in a round, and no branch moves.

use super::build::{self, Stack, StackResult};
use super::merger::Merger;
use super::request::{LandRequest, LandResult};
use crate::model::diagnostic::Result;
use crate::model::event::GatePlace;
use crate::system::git::blocking;

impl Merger {
    /// `Landed` gives a commit on top of `onto` whose tree has passed the gate.
    pub async fn propose(&mut self, mut request: LandRequest, onto: &str) -> Result<LandResult> {
        let stack = loop {
            let (repo, flow, tip) = (self.repo.clone(), self.flow.clone(), onto.to_owned());
            let requests = [request.clone()];
            let mut stack = blocking(move || build::stack(&repo, &flow, &tip, &requests)).await?;
            let Some(StackResult::Settled(result)) = stack.fits.pop() else { break stack };
            match self.without_lock_conflicts(&request, &result).await {
                Some(mended) => request = mended,
                None => return Ok(result),
            }
        };
        if (!stack.is_proven || self.doubts(&request))
            && let Some(refusal) = self.test_alone(&request, &stack, onto).await?
        {
            return Ok(refusal);
        }
        Ok(LandResult::Landed { commit: Some(stack.commit) })
    }

    /// `None` if the gate passes.
    async fn test_alone(
        &mut self,
        request: &LandRequest,
        stack: &Stack,
        onto: &str,
    ) -> Result<Option<LandResult>> {
        let ran = self.test_merged(&stack.commit, onto, std::slice::from_ref(request)).await?;
        let Some(event) = ran.event(vec![request.key.clone()], None, GatePlace::Merged, false) else {
            return Ok(Some(LandResult::Cancelled));
        };
        (self.emit)(event);
        if !ran.passed() {
            let head = self.repo.restate(request.work.head(), &stack.tree, onto)?;
            return Ok(Some(LandResult::Red { base: onto.into(), head, feedback: ran.feedback }));
        }
        let mut flaky = Vec::from_iter(ran.flaky);
        flaky.retain(|name| request.evidence.tests_added.contains(name));
        Ok((!flaky.is_empty()).then_some(LandResult::Flaky(flaky)))
    }
}
