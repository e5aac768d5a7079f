//! The two sockets: `/live` for the page, and `/ws` with ralphflow's events. Both only send.

use std::sync::Arc;
use std::time::Duration;

use axum::extract::State;
use axum::extract::ws::{Message, WebSocket, WebSocketUpgrade};
use axum::response::Response;
use tokio::sync::broadcast::error::RecvError;

use crate::ui::web::hub::Hub;
use crate::ui::web::outbox::SocketKind;
use crate::ui::web::server::Shared;

/// Keeps proxies from closing a quiet socket, and finds out when its reader has gone.
const PING_EVERY: Duration = Duration::from_secs(25);
const MAX_INCOMING: usize = 4096;

pub async fn page(State(server): Shared, upgrade: WebSocketUpgrade) -> Response {
    accept(upgrade, server.hub.clone(), SocketKind::Page)
}

pub async fn ralphflow(State(server): Shared, upgrade: WebSocketUpgrade) -> Response {
    accept(upgrade, server.hub.clone(), SocketKind::Ralphflow)
}

fn accept(upgrade: WebSocketUpgrade, hub: Arc<Hub>, kind: SocketKind) -> Response {
    upgrade.max_message_size(MAX_INCOMING).max_frame_size(MAX_INCOMING).on_upgrade(
        move |mut socket| async move { while tell(&mut socket, hub.clone(), kind).await.is_some() {} },
    )
}

/// Sends how things stand, then each change. `Some` if the reader fell behind and must start afresh.
async fn tell(socket: &mut WebSocket, hub: Arc<Hub>, kind: SocketKind) -> Option<()> {
    let (opening, mut inbox) = tokio::task::spawn_blocking(move || hub.join(kind)).await.ok()?;
    for message in opening {
        socket.send(Message::text(message)).await.ok()?;
    }
    loop {
        let message = tokio::select! {
            news = inbox.recv() => match news {
                Ok((to, text)) if to == kind || to == SocketKind::Both => Message::Text(text),
                Ok(_) => continue,
                Err(RecvError::Lagged(_)) => return Some(()),
                Err(RecvError::Closed) => return None,
            },
            heard = socket.recv() => {
                heard?.ok()?;
                continue;
            }
            () = tokio::time::sleep(PING_EVERY) => Message::Ping(Default::default()),
        };
        socket.send(message).await.ok()?;
    }
}
