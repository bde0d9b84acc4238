//! Reads a call into what it would do, by following its shell, code and SQL without running any of them.

mod builtin;
mod code;
mod expand;
mod files;
mod find;
mod flow;
mod name;
mod program;
mod script;
mod sql;
mod text;
mod tokens;
mod tool;
mod usage;

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

pub use name::tool_class;
use text::Text;
pub(crate) use tool::read;

use crate::actions::{Access, Actions, Folders, Hazard};
use crate::shell::Stage;

/// How deep scripts, wrappers and functions may nest. This bounds the stack.
const MAX_DEPTH: usize = 48;
/// The work that one call may take, in units of about a byte copied. It bounds time and memory.
const BUDGET: usize = 16 << 20;

/// What each step takes from the budget, in proportion to the time that it and matching its result take.
mod cost {
    pub const WORD: usize = 300;
    pub const COMMAND: usize = 2_000;
    pub const FILE: usize = 5_000;
    pub const BYTE_OF_CODE: usize = 12;
    pub const BYTE_OF_SQL: usize = 64;
}

struct Reader {
    actions: Actions,
    folders: Folders,
    /// Where `cd -` and `popd` lead.
    earlier_folders: Vec<Option<String>>,
    variables: HashMap<String, expand::Variable>,
    /// `name=value` in lower case, for what is exported or set for the current command.
    environment: Vec<String>,
    functions: HashMap<String, Rc<Stage>>,
    running_functions: Vec<String>,
    /// What the call itself has put in files so far, by path.
    written: HashMap<String, Text>,
    temporary_tables: HashSet<String>,
    recorded: HashSet<(Access, String)>,
    depth: usize,
    budget: usize,
}

impl Reader {
    fn new(class: &'static str, folders: Folders) -> Self {
        Self {
            actions: Actions { class, ..Actions::default() },
            folders,
            earlier_folders: Vec::new(),
            variables: HashMap::new(),
            environment: Vec::new(),
            functions: HashMap::new(),
            running_functions: Vec::new(),
            written: HashMap::new(),
            temporary_tables: HashSet::new(),
            recorded: HashSet::new(),
            depth: 0,
            budget: BUDGET,
        }
    }

    /// Notes the first hazard of each kind.
    fn hazard(&mut self, hazard: Hazard, what: impl FnOnce() -> String) {
        if self.actions.hazards.iter().all(|(known, _)| *known != hazard) {
            self.actions.hazards.push((hazard, what()));
        }
    }

    fn unreadable(&mut self, why: &str) {
        self.hazard(Hazard::Unreadable, || format!("cannot be read: {why}"));
    }

    /// Whether the budget covers a step. Once it does not, nothing more is read.
    fn afford(&mut self, cost: usize) -> bool {
        self.budget = self.budget.saturating_sub(cost);
        if self.budget == 0 {
            self.unreadable("it does too much for one call");
        }
        self.budget > 0
    }

    fn nested<T: Default>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth == MAX_DEPTH {
            self.unreadable("it nests too deep");
            return T::default();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    /// Reads something whose changes of folder end with it.
    fn in_subshell<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let cwd = self.folders.cwd.clone();
        let result = read(self);
        self.folders.cwd = cwd;
        result
    }

    /// Reads something that runs on another machine, or in a container.
    fn elsewhere<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        let here = std::mem::replace(&mut self.folders, Folders::elsewhere());
        let result = read(self);
        self.folders = here;
        result
    }
}
