//! Messages between the server and its own page: a stamp, then bincode.

use serde::{Serialize, de::DeserializeOwned};

/// Eight characters that change whenever this crate's source does.
pub const STAMP: &str = env!("WIRE_STAMP");
pub const CONTENT_TYPE: &str = "application/x-routescope";
/// Bounds what a false length inside a message can allocate.
const MAX_BYTES: usize = 256 << 20;

#[derive(Debug, PartialEq, thiserror::Error)]
pub enum WireError {
    #[error("This page is from another version of Routescope; reload it.")]
    Stale,
    #[error("A message was damaged: {0}.")]
    Damaged(String),
}

pub fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut bytes = STAMP.as_bytes().to_vec();
    bincode::serde::encode_into_std_write(message, &mut bytes, bincode::config::standard())
        .expect("wire types have known lengths");
    bytes
}

pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T, WireError> {
    let body = bytes.strip_prefix(STAMP.as_bytes()).ok_or(WireError::Stale)?;
    let config = bincode::config::standard().with_limit::<MAX_BYTES>();
    let (message, _) = bincode::serde::decode_from_slice(body, config)
        .map_err(|error| WireError::Damaged(error.to_string()))?;
    Ok(message)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn another_stamp_is_stale_and_a_cut_message_is_damaged() {
        let message = vec!["verse".to_string(), "prose".into()];
        let mut bytes = encode(&message);
        assert_eq!(decode(&bytes), Ok(message));
        for length in STAMP.len()..bytes.len() {
            std::assert_matches!(decode::<Vec<String>>(&bytes[..length]), Err(WireError::Damaged(_)));
        }
        bytes[0] = b'?';
        assert_eq!(decode::<Vec<String>>(&bytes), Err(WireError::Stale));
    }
}
