//! CEL expressions: checked when the policy loads, and evaluated without ever quoting an argument in an error.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use cel::common::ast::{EntryExpr, Expr, IdedExpr, LiteralValue};
use cel::extractors::This;
use cel::parser::PrattParser;
use cel::{Context, Env, ExecutionError, RuntimeOptions, Value};
use regex::Regex;

use super::variables::{Subject, VARIABLES};

/// Evaluation recurses, so this bounds its stack.
const MAX_DEPTH: u16 = 32;
const MAX_NODES: usize = 10_000;
const MAX_ITERATIONS: u64 = 200_000;
const TYPES: &[&str] = &["bool", "bytes", "double", "int", "list", "map", "null_type", "string", "type", "uint"];

pub(crate) struct Expression {
    source: String,
    tree: IdedExpr,
    variables: BTreeSet<&'static str>,
    regexes: HashMap<String, Regex>,
}

/// What all of a policy's expressions share: the functions, and the variables that any of them uses.
pub(crate) struct Conditions {
    pub(super) root: Context<'static, 'static>,
    pub(super) variables: BTreeSet<&'static str>,
}

/// Why an expression has no value for a call, in words that hold nothing from the arguments.
pub(super) struct Failure(pub String);

impl Expression {
    pub(super) fn parse(source: &str) -> Result<Self, String> {
        let parser = PrattParser::new().max_recursion_depth(MAX_DEPTH).max_expression_node_count(MAX_NODES);
        let tree = parser.parse(source).map_err(|errors| {
            let cause = errors.errors.first().map_or("it cannot be read", |error| &error.msg);
            format!("`{source}` is not valid CEL: {cause}")
        })?;
        let (variables, regexes) = Default::default();
        let mut expression = Self { source: source.to_owned(), tree: IdedExpr::default(), variables, regexes };
        expression.check(&tree, &[], 0)?;
        Ok(Self { tree, ..expression })
    }

    pub(super) fn holds(&self, subject: &Subject<'_>) -> Result<bool, Failure> {
        match self.value(subject)? {
            Value::Bool(holds) => Ok(holds),
            _ => Err(Failure(format!("`{}` is neither true nor false", self.source))),
        }
    }

    /// A negative amount would win back room under a limit, so it is a failure.
    pub(super) fn amount(&self, subject: &Subject<'_>) -> Result<f64, Failure> {
        let amount = match self.value(subject)? {
            Value::Int(amount) => amount as f64,
            Value::UInt(amount) => amount as f64,
            Value::Float(amount) => amount,
            _ => f64::NAN,
        };
        let usable = amount.is_finite() && amount >= 0.0;
        usable.then_some(amount).ok_or_else(|| Failure(format!("`{}` is not a number from 0 up", self.source)))
    }

    fn value(&self, subject: &Subject<'_>) -> Result<Value, Failure> {
        subject.scope().resolve(&self.tree).map_err(|error| {
            let cause = match error {
                ExecutionError::NoSuchKey(key) if self.source.contains(&**key) => format!("`{key}` is missing"),
                ExecutionError::NoSuchKey(_) | ExecutionError::IndexOutOfBounds(_) => "a value is missing".to_owned(),
                ExecutionError::UndeclaredReference(name) => format!("`{name}` is not defined"),
                ExecutionError::IterationBudgetExceeded { .. } => "the arguments are too many".to_owned(),
                _ => "a value has the wrong type or is out of range".to_owned(),
            };
            Failure(format!("in `{}`, {cause}", self.source))
        })
    }

    /// Finds misspelt variables and bad regular expressions now, rather than on some later call.
    fn check(&mut self, node: &IdedExpr, bound: &[&str], depth: u16) -> Result<(), String> {
        if depth > MAX_DEPTH {
            return Err(format!("the expression nests over {MAX_DEPTH} deep; split it into several rules"));
        }
        let mut bound = bound.to_vec();
        let children: Vec<&IdedExpr> = match &node.expr {
            Expr::Ident(name) if !bound.contains(&name.as_str()) => return self.use_variable(name),
            Expr::Call(call) => {
                if call.func_name == "matches" {
                    self.use_regex(call.args.last())?;
                }
                call.target.as_deref().into_iter().chain(&call.args).collect()
            }
            Expr::Comprehension(each) => {
                bound.extend([each.iter_var.as_str(), each.accu_var.as_str()]);
                vec![&each.iter_range, &each.loop_step]
            }
            Expr::List(list) => list.elements.iter().collect(),
            Expr::Map(map) => map.entries.iter().flat_map(|entry| parts(&entry.expr)).collect(),
            Expr::Select(select) => vec![&select.operand],
            _ => Vec::new(),
        };
        children.into_iter().try_for_each(|child| self.check(child, &bound, depth + 1))
    }

    fn use_variable(&mut self, name: &str) -> Result<(), String> {
        match VARIABLES.iter().find(|known| **known == name) {
            Some(known) => self.variables.extend([known]),
            None if TYPES.contains(&name) => {}
            None => {
                return Err(format!("`{name}` is not defined; use `args.{name}`, or one of {}", VARIABLES.join(", ")));
            }
        }
        Ok(())
    }

    fn use_regex(&mut self, argument: Option<&IdedExpr>) -> Result<(), String> {
        let Some(Expr::Literal(LiteralValue::String(pattern))) = argument.map(|argument| &argument.expr) else {
            return Err("`matches` takes a regular expression in quotes".to_owned());
        };
        let regex = Regex::new(pattern.inner()).map_err(|error| error.to_string())?;
        self.regexes.insert(pattern.inner().to_owned(), regex);
        Ok(())
    }
}

impl Conditions {
    pub fn new<'a>(expressions: impl Iterator<Item = &'a Expression>) -> Self {
        let (mut variables, mut regexes, mut any) = (BTreeSet::new(), HashMap::new(), false);
        for expression in expressions {
            variables.extend(&expression.variables);
            regexes.extend(expression.regexes.clone());
            any = true;
        }
        Self { root: if any { functions(regexes) } else { Context::empty() }, variables }
    }
}

/// The library's own `matches` compiles its pattern on every call, so ours looks it up.
#[expect(clippy::expect_used, reason = "the names are fixed, and every test of a condition declares them")]
fn functions(regexes: HashMap<String, Regex>) -> Context<'static, 'static> {
    let mut env = Env::stdlib();
    env.add_extension(cel::extensions::strings).expect("the string functions are new");
    env.set_options(RuntimeOptions::default().with_max_iterations(MAX_ITERATIONS));
    let mut root = Context::with_env(Arc::new(env));
    let matches = move |This(text): This<Arc<String>>, pattern: Arc<String>| {
        regexes.get(&**pattern).is_some_and(|regex| regex.is_match(&text))
    };
    root.add_function("matches", matches).expect("the library's `matches` is left out");
    root
}

fn parts(entry: &EntryExpr) -> Vec<&IdedExpr> {
    match entry {
        EntryExpr::MapEntry(entry) => vec![&entry.key, &entry.value],
        EntryExpr::StructField(field) => vec![&field.value],
    }
}
