//! The two ways in which a request fails: the signer refused it, or could not be asked.

use serde::{Deserialize, Serialize};

#[derive(Debug, thiserror::Error)]
pub enum ClientError {
    /// The only failure that a fail mode may open.
    #[error("the signer at `{address}` cannot be reached: {cause}; `sealtrail doctor` shows what to fix")]
    Unreachable { address: String, cause: String },
    /// The settings that say which signer to use, or how, are wrong.
    #[error("{0}")]
    Setup(String),
    #[error(transparent)]
    Refused(#[from] RpcError),
}

impl ClientError {
    pub fn code(&self) -> Option<ErrorCode> {
        match self {
            Self::Refused(error) => Some(error.code),
            _ => None,
        }
    }
}

impl From<crate::ConfigError> for ClientError {
    fn from(error: crate::ConfigError) -> Self {
        Self::Setup(error.to_string())
    }
}

#[derive(Clone, Debug, Deserialize, Serialize, thiserror::Error)]
#[error("{message}")]
pub struct RpcError {
    pub code: ErrorCode,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub retry_after_ms: Option<u64>,
}

/// Tracekit's client accepts these codes and no others.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ErrorCode {
    InvalidRequest,
    Unauthenticated,
    Forbidden,
    QuotaExceeded,
    Unavailable,
    RunTokenInvalid,
    UnknownRun,
    RunExists,
    RunClosed,
    Conflict,
    ClientSeqReused,
    UnknownToolCall,
    UnknownDecision,
    ArgsMismatch,
    UnknownApproval,
    ApprovalNotPending,
    UnknownIncident,
}

impl ErrorCode {
    /// Messages quote their input, so they are cut to the length that the RPC allows.
    pub fn because(self, message: impl std::fmt::Display) -> RpcError {
        RpcError { code: self, message: message.to_string().chars().take(1024).collect(), retry_after_ms: None }
    }
}

impl RpcError {
    pub fn retry_after(self, milliseconds: u64) -> Self {
        Self { retry_after_ms: Some(milliseconds), ..self }
    }
}
