//! The lines that a report can have, in the order in which they are shown.

use serde::{Serialize, Serializer};

use super::Status::{self, Fail, Unchecked, Warn};

macro_rules! topics {
    ($($topic:ident $name:literal $status:ident $meaning:literal)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Topic { $($topic),* }

        impl Topic {
            pub const ALL: &[Self] = &[$(Self::$topic),*];

            pub fn name(self) -> &'static str {
                match self { $(Self::$topic => $name),* }
            }

            /// How much a problem under this topic weighs.
            pub fn status(self) -> Status {
                match self { $(Self::$topic => $status),* }
            }

            /// What a problem under this topic comes to.
            pub fn meaning(self) -> &'static str {
                match self { $(Self::$topic => $meaning),* }
            }
        }
    };
}

topics! {
    Trust "trust file" Fail "the trust file cannot be used"
    Readable "bundle readable" Fail "the file cannot be read as a bundle"
    Structure "bundle structure" Fail "the bundle is not laid out as the format requires"
    Manifest "manifest" Fail "files were added, removed or changed after the export"
    Checkpoint "checkpoint" Fail "no log key that you trust vouches for these records"
    Quorum "witness quorum" Fail "too few of your witnesses cosigned the checkpoint"
    Keys "keys" Fail "the records that declare and retire signing keys do not hold"
    Signatures "signatures" Fail "records are not as they were signed"
    Parts "run parts" Fail "the parts of a run do not make up the run"
    RunChain "run chain" Fail "records were dropped, added or reordered"
    LogChain "log chain" Fail "records that are neighbours in the log do not name each other"
    Inclusion "inclusion" Fail "records are not in the log that the checkpoint vouches for"
    Policies "policy snapshot" Fail "a policy is not the one that its name says"
    RunSet "run-set" Fail "INCOMPLETE: runs of the period may have been withheld"
    Calls "calls" Fail "a call has a result that nothing permitted, and the signer did not say so"
    Approvals "approvals" Fail "an approval was misused, or does not match its call"
    Holds "holds" Fail "a halt or a constraint was not honoured"
    Batches "batches" Fail "a batch's records break the rules of a batch"
    Disclosure "disclosure" Fail "the disclosure does not show what the bundle commits to"
    NotChecked "not checked" Unchecked "the verdict would rest on something that was not checked"
    OpenRuns "open runs" Warn "later records may exist that this bundle does not hold"
    OtherLogs "other logs" Warn "a fleet's run-set has a bundle from each of its logs, and some were not checked"
    UnknownOutcomes "unknown outcomes" Warn "a call was permitted, and nothing shows whether it acted"
    Unpermitted "unpermitted calls" Warn "the signer recorded that a call ran without its permission"
    Gaps "gaps" Warn "the signer recorded that it missed something, or saw something amiss"
    IncompleteBatches "incomplete batches" Warn "a batch left items undone"
    FailOpen "fail-open classes" Warn "some tools may have run unrecorded while the signer was unreachable"
    BreakGlass "break-glass approvals" Warn "an approval was given under the emergency role"
    NotInterpreted "not interpreted" Warn "records carry signed extensions whose meaning was not checked"
}

impl Serialize for Topic {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}
