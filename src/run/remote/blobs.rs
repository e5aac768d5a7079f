//! Orders, bundles, reports and logs in the object store. Files stream in bounded memory.

use std::path::Path;

use async_nats::jetstream::object_store::GetErrorKind;
use tokio::io::{AsyncReadExt, AsyncWrite, AsyncWriteExt};

use super::broker::{Broker, BrokerError, PATIENCE, trouble};
use crate::model::diagnostic::Diagnostic;

const BUFFER: usize = 128 << 10;

impl Broker {
    pub async fn put(&self, name: &str, mut bytes: &[u8]) -> Result<(), BrokerError> {
        self.stores.blobs.put(name, &mut bytes).await.map(drop).map_err(trouble)
    }

    pub async fn put_file(&self, name: &str, path: &Path) -> Result<(), BrokerError> {
        let mut file =
            tokio::fs::File::open(path).await.map_err(|error| Diagnostic::io("read", path, &error))?;
        self.stores.blobs.put(name, &mut file).await.map(drop).map_err(trouble)
    }

    pub async fn get(&self, name: &str) -> Result<Vec<u8>, BrokerError> {
        let mut bytes = Vec::new();
        self.download(name, &mut bytes, Path::new(name)).await.map(|()| bytes)
    }

    pub async fn get_file(&self, name: &str, path: &Path) -> Result<(), BrokerError> {
        let created = tokio::fs::File::create(path).await;
        self.download(name, &mut created.map_err(|error| Diagnostic::io("write", path, &error))?, path).await
    }

    /// What cannot be deleted now expires later.
    pub async fn discard(&self, names: impl IntoIterator<Item = String>) {
        let deletions = names.into_iter().map(|name| self.stores.blobs.delete(name));
        futures_util::future::join_all(deletions).await;
    }

    async fn download(
        &self,
        name: &str,
        to: &mut (impl AsyncWrite + Unpin),
        path: &Path,
    ) -> Result<(), BrokerError> {
        let mut object = self.stores.blobs.get(name).await.map_err(|error| match error.kind() {
            GetErrorKind::NotFound => BrokerError::Gone,
            _ => trouble(error),
        })?;
        let unwritable = |error| Diagnostic::io("write", path, &error);
        let (mut left, mut buffer) = (object.info.size, vec![0; BUFFER]);
        while left > 0 {
            // The client would wait for ever for chunks that a restart has lost.
            let read = tokio::time::timeout(PATIENCE * 2, object.read(&mut buffer)).await;
            let count = match read.map_err(|_| trouble("a download stalled"))? {
                Ok(0) => return Err(BrokerError::Gone),
                Ok(count) => count,
                Err(error) if error.kind() == std::io::ErrorKind::InvalidData => {
                    return Err(BrokerError::Gone);
                }
                Err(error) => return Err(trouble(error)),
            };
            to.write_all(&buffer[..count]).await.map_err(unwritable)?;
            left = left.saturating_sub(count);
        }
        Ok(to.flush().await.map_err(unwritable)?)
    }
}
