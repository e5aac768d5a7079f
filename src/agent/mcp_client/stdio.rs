//! A server that is a program: one message a line, on its standard input and output.

use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe::{Receiver, Sender};

use super::fault::Fault;
use crate::system::process::{Peer, Spec};

pub struct Stdio {
    program: Peer,
    output: BufReader<Receiver>,
    input: Sender,
}

impl Stdio {
    pub async fn start(spec: &Spec) -> Result<Self, Fault> {
        let (program, output, input) = Peer::start(spec).await.map_err(Fault::broken)?;
        Ok(Self { program, output: BufReader::new(output), input })
    }

    pub async fn send(&mut self, line: String) -> Result<(), Fault> {
        self.input.write_all(line.as_bytes()).await.map_err(|_| Fault::ended())
    }

    /// Passes over lines that are not JSON, such as a banner.
    pub async fn receive(&mut self) -> Result<Value, Fault> {
        loop {
            let mut line = Vec::new();
            if self.output.read_until(b'\n', &mut line).await.map_err(Fault::broken)? == 0 {
                return Err(Fault::ended());
            }
            if let Ok(json) = serde_json::from_slice(&line) {
                return Ok(json);
            }
        }
    }

    /// Gives the end of what the program wrote to standard error.
    pub async fn close(self) -> String {
        drop(self.input);
        self.program.end().await
    }
}
