//! The folders and identity that a call has when whoever describes it leaves them out.

use std::path::Path;

use anyhow::Result;
use sealtrail_policy::{Call, usual_home};
use sealtrail_protocol::Home;

pub struct Surroundings {
    cwd: Option<String>,
    home: Option<String>,
    pub sealtrail_home: Option<String>,
}

impl Surroundings {
    pub fn of_this_process() -> Result<Self> {
        let text = |path: &Path| path.to_str().map(str::to_owned);
        Ok(Self {
            cwd: std::env::current_dir().ok().as_deref().and_then(text),
            home: std::env::home_dir().as_deref().and_then(text),
            sealtrail_home: text(Home::from_env()?.root()),
        })
    }

    pub fn complete<'a>(&'a self, call: Call<'a>) -> Call<'a> {
        // A call from `/home/ana/shop` is Ana's, whoever checks it.
        let is_foreign = |cwd: &&str| !self.home.as_ref().is_some_and(|home| Path::new(cwd).starts_with(home));
        let home = call.home.or_else(|| usual_home(call.cwd.filter(is_foreign)?));
        Call {
            cwd: call.cwd.or(self.cwd.as_deref()),
            home: home.or(self.home.as_deref()),
            sealtrail_home: self.sealtrail_home.as_deref(),
            tenant: if call.tenant.is_empty() { "default" } else { call.tenant },
            ..call
        }
    }
}
