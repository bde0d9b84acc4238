//! Process groups, as job objects.

use std::io;
use std::os::windows::io::{AsRawHandle, HandleOrNull, OwnedHandle};
use std::os::windows::process::{ChildExt, CommandExt};
use std::process::{Child, Command};
use std::ptr::{null, null_mut};
use std::sync::Arc;

use windows_sys::Win32::Foundation::STATUS_CONTROL_C_EXIT;
use windows_sys::Win32::System::JobObjects::{
    AssignProcessToJobObject, CreateJobObjectW, JOB_OBJECT_LIMIT_BREAKAWAY_OK, JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE,
    JOBOBJECT_BASIC_ACCOUNTING_INFORMATION, JOBOBJECT_EXTENDED_LIMIT_INFORMATION, JobObjectBasicAccountingInformation,
    JobObjectExtendedLimitInformation, QueryInformationJobObject, SetInformationJobObject, TerminateJobObject,
};
use windows_sys::Win32::System::Threading::{CREATE_NEW_PROCESS_GROUP, CREATE_SUSPENDED, ResumeThread};

use super::check;
use crate::Signal;

/// Every group here is tethered: the system ends it when our last handle to it closes.
#[derive(Clone)]
pub struct Group(Arc<OwnedHandle>);

pub struct TetheredGroup(Group);

impl Group {
    pub fn led_by(command: &mut Command) -> io::Result<(Child, Self)> {
        let group = Self::new()?;
        Ok((group.spawn(command)?, group))
    }

    /// It joins before its first instruction, so nothing that it starts is left outside.
    pub fn spawn(&self, command: &mut Command) -> io::Result<Child> {
        let mut child = command.creation_flags(CREATE_SUSPENDED | CREATE_NEW_PROCESS_GROUP).spawn()?;
        // SAFETY: all three handles are open.
        let started = unsafe {
            check(AssignProcessToJobObject(self.0.as_raw_handle(), child.as_raw_handle()))
                .and_then(|()| check((ResumeThread(child.main_thread_handle().as_raw_handle()) != u32::MAX).into()))
        };
        started.inspect_err(|_| _ = child.kill()).map(|()| child)
    }

    /// Nothing asks a process to stop here, so every signal kills.
    pub fn signal(&self, _signal: Signal) {
        // SAFETY: the handle is open.
        unsafe { TerminateJobObject(self.0.as_raw_handle(), STATUS_CONTROL_C_EXIT.cast_unsigned()) };
    }

    pub fn is_empty(&self) -> bool {
        let mut counts = JOBOBJECT_BASIC_ACCOUNTING_INFORMATION::default();
        let (kind, bytes) = (JobObjectBasicAccountingInformation, size_of_val(&counts) as u32);
        // SAFETY: the handle is open, and `counts` has the type that `kind` names.
        unsafe { QueryInformationJobObject(self.0.as_raw_handle(), kind, (&raw mut counts).cast(), bytes, null_mut()) };
        counts.ActiveProcesses == 0
    }

    fn new() -> io::Result<Self> {
        // SAFETY: it returns null or a new handle that is ours to close.
        let job = unsafe { HandleOrNull::from_raw_handle(CreateJobObjectW(null(), null())) };
        let group = Self(Arc::new(job.try_into().map_err(|_| io::Error::last_os_error())?));
        group.limit(JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE).map(|()| group)
    }

    /// A signer that a member starts may always leave.
    fn limit(&self, flags: u32) -> io::Result<()> {
        let mut limits = JOBOBJECT_EXTENDED_LIMIT_INFORMATION::default();
        limits.BasicLimitInformation.LimitFlags = flags | JOB_OBJECT_LIMIT_BREAKAWAY_OK;
        let (kind, bytes) = (JobObjectExtendedLimitInformation, size_of_val(&limits) as u32);
        // SAFETY: the handle is open, and `limits` has the type that `kind` names.
        check(unsafe { SetInformationJobObject(self.0.as_raw_handle(), kind, (&raw const limits).cast(), bytes) })
    }
}

impl TetheredGroup {
    pub fn new() -> io::Result<Self> {
        Group::new().map(Self)
    }

    pub fn group(&self) -> Group {
        self.0.clone()
    }

    pub fn is_tethered(&mut self) -> bool {
        true
    }

    pub fn release(self) {
        let _ = self.0.limit(0);
    }
}
