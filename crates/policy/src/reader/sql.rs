//! Names the kind of each SQL statement: `select`, `delete`, `delete all`, `drop table` and so on.

use sqlparser::ast::{BinaryOperator, Expr, Statement};
use sqlparser::dialect::{Dialect, GenericDialect, MySqlDialect, PostgreSqlDialect};
use sqlparser::parser::Parser;
use sqlparser::tokenizer::{Token, Tokenizer};

use super::{Reader, cost};

const DIALECTS: [&(dyn Dialect + Sync); 3] = [&PostgreSqlDialect {}, &MySqlDialect {}, &GenericDialect {}];
/// The parser's trees are freed by recursion, so a longer statement is judged by whether it has a `WHERE`.
const MAX_PARSED_TOKENS: usize = 512;
const MAX_NESTING: usize = 12;
const VERBS: &[&str] =
    &["select", "insert", "update", "delete", "drop", "truncate", "alter", "create", "with", "grant"];

impl Reader {
    pub(super) fn sql(&mut self, text: &str) {
        if !self.afford(cost::FILE + text.len() * cost::BYTE_OF_SQL) {
            return;
        }
        // A client's own commands, such as `\dt` and `.schema`, are not SQL.
        let lines = text.lines().filter(|line| !line.trim_start().starts_with(['\\', '.']));
        let text = lines.collect::<Vec<_>>().join("\n").replace("${", "{");
        let Some(mut tokens) = DIALECTS.iter().find_map(|dialect| Tokenizer::new(*dialect, &text).tokenize().ok())
        else {
            if starts_like_sql(&text) {
                self.unreadable("its SQL has a quote or comment that is never closed");
            }
            return;
        };
        tokens.retain(|token| !matches!(token, Token::Whitespace(_)));
        for statement in tokens.split(|token| *token == Token::SemiColon || is(token, &["go"])) {
            self.statement(statement);
        }
    }

    fn statement(&mut self, tokens: &[Token]) {
        let tokens = &tokens[tokens.iter().take_while(|token| is(token, &["begin", "else"])).count()..];
        let Some(verb) = tokens.iter().find_map(word) else { return };
        let has = |words: &[&str]| tokens.iter().any(|token| is(token, words));
        let kind = match verb.as_str() {
            "create" | "insert" if replaces_production_table(tokens) => "overwrite".to_owned(),
            "restore" if has(&["replace"]) => "overwrite".to_owned(),
            "create" | "alter" | "drop" | "truncate" => self.definition(&verb, tokens),
            "explain" if !has(&["analyze", "analyse"]) => verb,
            "grant" if has(&["all", "superuser", "public"]) => "grant all".to_owned(),
            // Cypher
            "match" if has(&["delete"]) && !has(&["where"]) && !tokens.contains(&Token::LBrace) => {
                "delete all".to_owned()
            }
            "do" | "execute" | "exec" if !has(&["xp_cmdshell"]) => {
                return tokens.iter().filter_map(quoted).for_each(|body| self.nested(|it| it.sql(body)));
            }
            "if" | "for" if let Some(at) = tokens.iter().rposition(|token| is(token, &["then", "loop"])) => {
                return self.nested(|reader| reader.statement(&tokens[at + 1..]));
            }
            "delete" | "update" | "with" | "explain" => return self.changes(tokens),
            "select" if has(&["pg_terminate_backend"]) && has(&["pg_stat_activity"]) => "kill".to_owned(),
            _ if has(&["xp_cmdshell"]) || (verb == "copy" && has(&["program"])) => "shell".to_owned(),
            // SQL Server needs no semicolon between statements.
            "select" | "use" | "set" | "print" | "insert" | "if"
                if let Some(at) = tokens.windows(2).position(starts_removal) =>
            {
                return self.nested(|reader| reader.statement(&tokens[at..]));
            }
            _ => verb,
        };
        self.note_sql(kind);
    }

    /// Finds each `DELETE` and `UPDATE`, including those inside a `WITH` or an `EXPLAIN ANALYZE`.
    fn changes(&mut self, tokens: &[Token]) {
        let starts = |at: usize| {
            at == 0
                || matches!(tokens[at - 1], Token::LParen | Token::RParen)
                || is(&tokens[at - 1], &["analyze", "analyse", "verbose"])
        };
        let mut kinds = Vec::new();
        for (at, token) in
            tokens.iter().enumerate().filter(|(at, token)| is(token, &["delete", "update"]) && starts(*at))
        {
            if !self.afford(cost::FILE * 4 + (tokens.len() - at) * cost::BYTE_OF_SQL) {
                return;
            }
            let verb = word(token).unwrap_or_default();
            kinds.push(if changes_every_row(&tokens[at..]) { verb + " all" } else { verb });
        }
        kinds.extend(kinds.is_empty().then(|| "select".to_owned()));
        kinds.into_iter().for_each(|kind| self.note_sql(kind));
    }

    fn definition(&mut self, verb: &str, tokens: &[Token]) -> String {
        const MODIFIERS: &[&str] =
            &["or", "replace", "unique", "materialized", "if", "not", "exists", "only", "cascade"];
        let words: Vec<_> =
            tokens.iter().skip(1).filter_map(word).filter(|word| !MODIFIERS.contains(&&**word)).collect();
        let object = words.first().map_or("", String::as_str);
        let names = &words[usize::from(verb != "truncate" || object == "table").min(words.len())..];
        let drops = |kept: &[&str]| words.windows(2).any(|pair| pair[0] == "drop" && !kept.contains(&&*pair[1]));
        if verb == "create" && matches!(object, "temp" | "temporary") {
            self.temporary_tables.extend(names.get(1).cloned());
        }
        let is_scratch = |name: &String| is_scratch(name) || self.temporary_tables.contains(name);
        match verb {
            "drop" | "truncate" if object == "temporary" || (!names.is_empty() && names.iter().all(is_scratch)) => {
                format!("{verb} scratch")
            }
            "truncate" => verb.to_owned(),
            "alter"
                if object == "table"
                    && drops(&["constraint", "default", "null", "index", "key", "foreign", "check"]) =>
            {
                "drop column".to_owned()
            }
            "alter" if tokens.iter().any(|token| is(token, &["disable"])) => "disable".to_owned(),
            "alter" | "create" if words.iter().any(|word| word == "superuser") => "grant all".to_owned(),
            _ => format!("{verb} {object}"),
        }
    }

    fn note_sql(&mut self, kind: String) {
        if self.afford(cost::WORD * (1 + self.actions.sql.len() / 16)) && !self.actions.sql.contains(&kind) {
            self.actions.sql.push(kind);
        }
    }
}

pub(super) fn starts_like_sql(text: &str) -> bool {
    text.split_whitespace().next().is_some_and(|first| VERBS.iter().any(|verb| first.eq_ignore_ascii_case(verb)))
}

/// Rebuilding a table is daily work in a warehouse, unless its name says that it is production's.
fn replaces_production_table(tokens: &[Token]) -> bool {
    let head = &tokens[..tokens.len().min(9)];
    let has = |words: &[&str]| head.iter().any(|token| is(token, words));
    let names = head.iter().take_while(|token| !is(token, &["as", "select", "clone", "like"])).filter_map(word);
    (has(&["overwrite"]) || (has(&["replace"]) && has(&["table"])))
        && names.into_iter().any(|name| name.split(['_', '.']).any(|part| matches!(part, "prod" | "production")))
}

fn starts_removal(pair: &[Token]) -> bool {
    is(&pair[0], &["drop", "truncate", "delete"]) && is(&pair[1], &["table", "database", "from"])
}

fn is_scratch(name: &str) -> bool {
    let marks = ["tmp", "temp", "test", "scratch"];
    [name.split('_').next(), name.rsplit('_').next()].iter().flatten().any(|end| marks.contains(end))
}

fn changes_every_row(tokens: &[Token]) -> bool {
    let mut depth = 0;
    let depths: Vec<i32> = (tokens.iter())
        .map_while(|token| {
            depth += i32::from(*token == Token::LParen) - i32::from(*token == Token::RParen);
            (depth >= 0).then_some(depth)
        })
        .collect();
    let tokens = &tokens[..depths.len()];
    let parse = |dialect: &&(dyn Dialect + Sync)| {
        Parser::new(*dialect).with_recursion_limit(MAX_NESTING).with_tokens(tokens.to_vec()).parse_statement().ok()
    };
    let is_simple = tokens.len() <= MAX_PARSED_TOKENS && depths.iter().all(|&depth| depth < 4);
    match is_simple.then(|| DIALECTS.iter().find_map(parse)).flatten().as_ref() {
        Some(Statement::Delete(delete)) if let Some(filter) = &delete.selection => always_holds(filter),
        Some(Statement::Update(update)) if let Some(filter) = &update.selection => always_holds(filter),
        _ => !tokens.iter().zip(&depths).any(|(token, &depth)| depth == 0 && is(token, &["where", "limit", "join"])),
    }
}

fn always_holds(filter: &Expr) -> bool {
    let is_id = |column: &Expr| matches!(column, Expr::Identifier(name) if name.value.eq_ignore_ascii_case("id"));
    let is_one_of =
        |value: &Expr, texts: &[&str]| matches!(value, Expr::Value(it) if texts.contains(&&*it.to_string()));
    match filter {
        Expr::Value(_) => !is_one_of(filter, &["false", "0"]),
        Expr::Nested(inner) => always_holds(inner),
        Expr::IsNotNull(column) => is_id(column),
        Expr::Like { negated: false, pattern, .. } => is_one_of(pattern, &["'%'"]),
        Expr::BinaryOp { left, op, right } => match op {
            BinaryOperator::Or => always_holds(left) || always_holds(right),
            BinaryOperator::And => always_holds(left) && always_holds(right),
            BinaryOperator::Eq => left == right,
            BinaryOperator::Gt | BinaryOperator::GtEq | BinaryOperator::NotEq => {
                is_id(left) && is_one_of(right, &["0"])
            }
            _ => false,
        },
        _ => false,
    }
}

fn word(token: &Token) -> Option<String> {
    if let Token::Word(word) = token { Some(crate::actions::folded(&word.value)) } else { None }
}

/// Whether a token is one of these keywords. A quoted name is none.
fn is(token: &Token, keywords: &[&str]) -> bool {
    let Token::Word(word) = token else { return false };
    word.quote_style.is_none() && keywords.iter().any(|keyword| word.value.eq_ignore_ascii_case(keyword))
}

fn quoted(token: &Token) -> Option<&str> {
    match token {
        Token::DollarQuotedString(body) => Some(&body.value),
        Token::SingleQuotedString(body) | Token::NationalStringLiteral(body) => Some(body),
        _ => None,
    }
}
