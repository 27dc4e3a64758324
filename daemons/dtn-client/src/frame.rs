//! A frame is a JSON value and a payload, each after its length as 32 big-endian bits.

use anyhow::ensure;
use serde::Serialize;
use serde::de::DeserializeOwned;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::UnixStream;

/// The longest part of a frame.
pub const MAX_PART: usize = 1 << 30;

/// Sends one frame.
pub async fn write(
    stream: &mut UnixStream,
    value: &impl Serialize,
    payload: &[u8],
) -> anyhow::Result<()> {
    let json = serde_json::to_vec(value)?;
    let length = |part: &[u8]| u32::try_from(part.len()).map(u32::to_be_bytes);
    Ok(stream
        .write_all(&[&length(&json)?[..], &json, &length(payload)?, payload].concat())
        .await?)
}

/// Waits for one frame.
pub async fn read<T: DeserializeOwned>(stream: &mut UnixStream) -> anyhow::Result<(T, Vec<u8>)> {
    let mut parts = [Vec::new(), Vec::new()];
    for part in &mut parts {
        let length = stream.read_u32().await? as usize;
        ensure!(
            length <= MAX_PART,
            "a frame is past the limit of {MAX_PART} bytes"
        );
        let read = (&mut *stream).take(length as u64).read_to_end(part).await?;
        ensure!(read == length, "a frame is cut short");
    }
    let [json, payload] = parts;
    Ok((serde_json::from_slice(&json)?, payload))
}
