//! Takes evidence out of the signer: a bundle, a disclosure beside it, and the trust file that checks them.

mod messages;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::mpsc::{SyncSender, sync_channel};

use sealtrail_evidence::Hash;
use sealtrail_evidence::bundle::{BundleWriter, WriteError};
use sealtrail_evidence::disclosure::DisclosureWriter;
use sealtrail_evidence::event::RunId;
use sealtrail_evidence::trust::Trust;
use sealtrail_platform::{Access, StagedFile};
use serde::Serialize;
use serde_json::value::RawValue;

pub use self::messages::*;
use crate::messages::GetPolicy;
use crate::{Client, ClientError, ErrorCode};

/// A bundle whose content is fixed, and whose records are still with the signer.
pub struct Export<'a> {
    client: &'a Client,
    plan: Plan,
    disclose: Option<(PathBuf, Disclose)>,
}

#[derive(Debug, Default, Serialize)]
pub struct Exported {
    pub tenant: String,
    pub runs: Vec<PlannedRun>,
    pub records: u64,
    pub tree_size: u64,
    /// How many items the disclosure holds.
    pub disclosed: Option<usize>,
    pub warnings: Vec<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum ExportError {
    #[error(transparent)]
    Signer(#[from] ClientError),
    #[error(transparent)]
    Bundle(#[from] WriteError),
    #[error("cannot write `{}`: {cause}", path.display())]
    File { path: PathBuf, cause: io::Error },
    #[error("the disclosure and the bundle are both `{}`; give each a file of its own", .0.display())]
    SameFile(PathBuf),
    #[error("the bundle holds no call `{0}`; `sealtrail explain RUN` lists a run's calls")]
    UnknownCall(String),
    #[error("{required} cosignatures cannot be required of {known} witnesses; add `[[signer.witness]]` to config.toml")]
    Quorum { required: usize, known: usize },
}

/// What the pages held besides records.
#[derive(Default)]
struct Seen {
    policies: BTreeSet<Hash>,
    calls: BTreeSet<String>,
    undisclosed: u64,
}

type Fetched<'a> = Result<(&'a RunId, Page), ClientError>;

/// Pins the signer's log and its witnesses. Unless told otherwise, it requires more than half of those.
pub fn trust(client: &Client, witnesses_required: Option<usize>) -> Result<Trust, ExportError> {
    let PublicKeys { log, other_logs, witnesses } = client.call(&ExportKeys {})?;
    let known = witnesses.len();
    match witnesses_required.unwrap_or(known.min(known / 2 + 1)) {
        required if required > known => Err(ExportError::Quorum { required, known }),
        required => {
            let mut trust = Trust::new(log, witnesses, required);
            trust.logs.extend(other_logs);
            Ok(trust)
        }
    }
}

pub fn write_trust(trust: &Trust, path: &Path) -> Result<(), ExportError> {
    let mut file = StagedFile::new(path, Access::Anyone).map_err(at(path))?;
    writeln!(file, "{:#}", trust.to_json()).and_then(|()| file.commit()).map_err(at(path))
}

impl<'a> Export<'a> {
    pub fn plan(client: &'a Client, request: &PlanExport) -> Result<Self, ExportError> {
        Ok(Self { client, plan: client.call(request)?, disclose: None })
    }

    /// One run, by its id or the start of it.
    pub fn of_run(client: &'a Client, run: &str) -> Result<Self, ExportError> {
        Self::plan(client, &PlanExport { select: Selection::Run(run.to_owned()), tenant: None })
    }

    /// Also writes the chosen content and its salts to `path`.
    pub fn disclosing(self, path: &Path, chosen: Disclose) -> Self {
        Self { disclose: Some((path.to_owned(), chosen)), ..self }
    }

    pub fn logs(&self) -> u8 {
        self.plan.logs
    }

    pub fn records(&self) -> u64 {
        self.plan.runs.iter().map(|run| run.records).sum()
    }

    /// Writes the bundle. `progress` hears how many more records are done.
    pub fn write(self, path: &Path, mut progress: impl FnMut(u64)) -> Result<Exported, ExportError> {
        let file = StagedFile::new(path, Access::Anyone).map_err(at(path))?;
        let mut disclosure = self.begin_disclosure(&file)?;
        let (mut bundle, mut seen) = (BundleWriter::new(file), Seen::default());
        self.each_page(|run_id, page| {
            bundle.records(&self.plan.tenant, run_id, &lines(&page.records))?;
            if let Some((path, writer)) = &mut disclosure {
                page.disclosed.iter().try_for_each(|item| writer.item(item)).map_err(at(path))?;
            }
            progress(page.records.len() as u64);
            seen.add(page);
            Ok(())
        })?;
        if let Some(call) =
            self.disclose.iter().flat_map(|(_, chosen)| &chosen.calls).find(|call| !seen.calls.contains(*call))
        {
            return Err(ExportError::UnknownCall(call.clone()));
        }
        let (file, warnings) = self.finish(bundle, &seen)?;
        file.commit().map_err(at(path))?;
        let commit = |(path, writer): (_, DisclosureWriter<StagedFile>)| {
            let items = writer.items();
            writer.finish().and_then(StagedFile::commit).map(|()| items).map_err(at(path))
        };
        let (disclosed, records) = (disclosure.map(commit).transpose()?, self.records());
        let Plan { tenant, runs, proofs, .. } = self.plan;
        Ok(Exported { tenant, runs, records, tree_size: proofs.tree_size, disclosed, warnings })
    }

    fn begin_disclosure(
        &self,
        bundle: &StagedFile,
    ) -> Result<Option<(&Path, DisclosureWriter<StagedFile>)>, ExportError> {
        let Some((path, _)) = &self.disclose else { return Ok(None) };
        let file = StagedFile::new(path, Access::Owner).map_err(at(path))?;
        if file.target() == bundle.target() {
            return Err(ExportError::SameFile(path.clone()));
        }
        Ok(Some((path, DisclosureWriter::new(file).map_err(at(path))?)))
    }

    /// The signer reads the next page while `take` compresses this one.
    fn each_page(&self, mut take: impl FnMut(&RunId, Page) -> Result<(), ExportError>) -> Result<(), ExportError> {
        std::thread::scope(|scope| {
            let (sender, pages) = sync_channel(1);
            scope.spawn(move || self.fetch(&sender).unwrap_or_else(|error| _ = sender.send(Err(error))));
            pages
                .into_iter()
                .try_for_each(|fetched| fetched.map_err(Into::into).and_then(|(run_id, page)| take(run_id, page)))
        })
    }

    fn fetch<'s>(&'s self, pages: &SyncSender<Fetched<'s>>) -> Result<(), ClientError> {
        for PlannedRun { run_id, records, .. } in &self.plan.runs {
            let (tenant, disclose) = (self.plan.tenant.clone(), self.disclose.clone().map(|(_, chosen)| chosen));
            let mut request = ExportRecords { tenant, run_id: run_id.clone(), run_seqs: 0..*records, disclose };
            while !request.run_seqs.is_empty() {
                let page = self.client.call(&request)?;
                if page.records.is_empty() {
                    return Err(ClientError::Setup(format!(
                        "the signer lacks records of run `{run_id}`; run `sealtrail signer fsck`"
                    )));
                }
                request.run_seqs.start += page.records.len() as u64;
                if pages.send(Ok((run_id, page))).is_err() {
                    return Ok(());
                }
            }
        }
        Ok(())
    }

    fn finish<W: Write>(&self, mut bundle: BundleWriter<W>, seen: &Seen) -> Result<(W, Vec<String>), ExportError> {
        let mut warnings = self.plan.warnings.clone();
        for policy_hash in &seen.policies {
            match self.client.call(&GetPolicy { hash: Some(policy_hash.hex()) }) {
                Ok(policy) => bundle.policy(policy.snapshot.get().as_bytes())?,
                Err(error) if error.code() != Some(ErrorCode::InvalidRequest) => return Err(error.into()),
                Err(_) => warnings
                    .push(format!("the signer has no copy of the policy `{policy_hash}`, so the bundle lacks it")),
            }
        }
        if seen.undisclosed > 0 {
            let count = seen.undisclosed;
            warnings.push(format!(
                "the disclosure lacks {count} of the chosen items, which were erased, expired or too large to keep"
            ));
        }
        if let Some(PlannedRunSet { set, records, notes }) = &self.plan.run_set {
            bundle.run_set(set, &lines(records), notes)?;
        }
        Ok((bundle.finish(&lines(&self.plan.key_records), &self.plan.proofs)?, warnings))
    }
}

impl Seen {
    fn add(&mut self, page: Page) {
        self.policies.extend(page.policies);
        self.calls.extend(page.calls_found);
        self.undisclosed += page.undisclosed;
    }
}

fn lines(records: &[Box<RawValue>]) -> Vec<u8> {
    records.iter().flat_map(|record| [record.get().as_bytes(), b"\n"]).collect::<Vec<_>>().concat()
}

fn at(path: &Path) -> impl FnOnce(io::Error) -> ExportError {
    move |cause| ExportError::File { path: path.to_owned(), cause }
}
