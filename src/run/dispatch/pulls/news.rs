//! One poll: which items have to be claimed and looked at.

use std::sync::Arc;

use crate::model::forge::ForgeResult;
use crate::model::item::Key;
use crate::model::job::Progress;
use crate::run::schedule::has_news;
use crate::system::forge::Forge;
use crate::system::git::blocking;
use crate::tasks::board::Board;
use crate::tasks::store::claims::Claims;

/// `keys` wait in a pull request, or have failed and may have left one open.
pub async fn with_news(
    forge: &Forge,
    board: Arc<Board>,
    claims: Claims,
    keys: Vec<Key>,
) -> ForgeResult<Vec<Key>> {
    let read = move || Ok(Vec::from_iter(keys.into_iter().map(|key| (claims.progress(&key), key))));
    let mut items: Vec<(Progress, Key)> = blocking(read).await?;
    let number_of = |progress: &Progress| progress.proposal.as_ref()?.number();
    let numbers: Vec<u64> = items.iter().filter_map(|(progress, _)| number_of(progress)).collect();
    let statuses = if numbers.is_empty() { Vec::new() } else { forge.poll(&numbers).await? };
    items.retain(|(progress, key)| {
        let status = statuses.iter().find(|status| Some(status.pull.number) == number_of(progress));
        board.entry(key).is_some_and(|entry| has_news(entry, progress, status))
    });
    Ok(items.into_iter().map(|(_, key)| key).collect())
}
