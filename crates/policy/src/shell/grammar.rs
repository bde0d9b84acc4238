//! Lists, pipelines and compound commands.

use std::rc::Rc;

use super::cursor::{Parser, ends_word, is_name_byte};
use super::{Body, Part, Pipeline, Script, Stage, Word};

const CLOSERS: &[&str] = &["}", "fi", "done", "esac"];
/// These only part or precede commands.
const CONNECTIVES: &[&str] = &["then", "elif", "else", "do", "!", "coproc"];
const LONGEST_KEYWORD: usize = "function".len();

impl<'a> Parser<'a> {
    pub fn whole_script(&mut self) -> Script {
        let script = self.script();
        if !self.rest().is_empty() {
            self.fail("it closes something that was never opened");
        }
        script
    }

    /// A script, and the `)` that ends it.
    pub fn parenthesised(&mut self) -> Script {
        let script = self.nested(Self::script);
        self.expect(")", "a `(` is never closed");
        script
    }

    fn script(&mut self) -> Script {
        let mut script = Script::new();
        loop {
            self.skip_lines();
            match self.rest() {
                [] | [b')', ..] | [b';', b';' | b'&', ..] => return script,
                [b'&', b'>', ..] => script.push(self.pipeline()),
                [b';' | b'&' | b'|', ..] => self.at += 1,
                _ if CLOSERS.contains(&self.keyword()) => return script,
                _ => script.push(self.pipeline()),
            }
        }
    }

    fn pipeline(&mut self) -> Pipeline {
        let mut pipeline = vec![self.stage()];
        while !self.rest().starts_with(b"||") && (self.eat("|&") || self.eat("|")) {
            self.skip_lines();
            pipeline.push(self.stage());
        }
        pipeline
    }

    fn stage(&mut self) -> Stage {
        self.count_piece();
        while CONNECTIVES.contains(&self.keyword()) || self.rest().starts_with(b"time {") {
            self.at += self.keyword().len();
            self.skip_lines();
        }
        let Some(body) = self.compound() else { return self.command() };
        let mut redirects = Vec::new();
        self.skip_blanks();
        while self.redirect(&mut redirects) {
            self.skip_blanks();
        }
        Stage { body, redirects }
    }

    fn compound(&mut self) -> Option<Body> {
        if self.eat("((") {
            return Some(Body::Test(vec![self.arithmetic()]));
        }
        if self.eat("(") {
            return Some(Body::Subshell(self.parenthesised()));
        }
        let keyword = self.keyword();
        let parse: fn(&mut Self) -> Body = match keyword {
            "{" => |parser| Body::Group(parser.block("}")),
            "if" => |parser| Body::Group(parser.block("fi")),
            "while" | "until" => |parser| Body::Group(parser.block("done")),
            "for" | "select" => Self::for_loop,
            "case" => |parser| Body::Group(parser.nested(Self::case)),
            "[[" => |parser| Body::Test(parser.words_until("]]")),
            "function" => |parser| {
                parser.skip_blanks();
                let name = parser.take_until(ends_word).to_owned();
                parser.function(name)
            },
            _ => return None,
        };
        self.at += keyword.len();
        Some(parse(self))
    }

    fn command(&mut self) -> Stage {
        let (mut words, mut redirects) = (Vec::<Word>::new(), Vec::new());
        loop {
            self.skip_blanks();
            if self.redirect(&mut redirects) {
                continue;
            }
            match (self.rest(), words.as_slice()) {
                ([] | [b'\n' | b';' | b'&' | b'|' | b')', ..], _) => break,
                ([b'(', b')', ..], [word]) if let [Part::Plain(name)] = word.as_slice() => {
                    return Stage { body: self.function(name.clone()), redirects };
                }
                ([b'(', ..], _) => self.fail("a `(` is out of place"),
                (_, []) if CLOSERS.contains(&self.keyword()) => break,
                _ => words.push(self.word()),
            }
        }
        Stage { body: Body::Command(words), redirects }
    }

    fn block(&mut self, closer: &str) -> Script {
        let script = self.nested(Self::script);
        self.expect(closer, "a block is never closed");
        script
    }

    fn function(&mut self, name: String) -> Body {
        self.skip_blanks();
        self.eat("()");
        self.skip_lines();
        let body = self.nested(|parser| Some(parser.stage()));
        body.map_or(Body::Group(Script::new()), |body| Body::Function { name, body: Rc::new(body) })
    }

    fn for_loop(&mut self) -> Body {
        self.skip_blanks();
        let mut values = Vec::new();
        if self.eat("((") {
            values.push(self.arithmetic());
        }
        let name = self.take_until(|byte| !is_name_byte(byte)).to_owned();
        self.skip_lines();
        if self.keyword() == "in" && self.eat("in") {
            self.skip_blanks();
            while self.rest().first().is_some_and(|&byte| !ends_word(byte)) {
                values.push(self.word());
                self.skip_blanks();
            }
        }
        Body::For { name, values, body: self.block("done") }
    }

    fn case(&mut self) -> Script {
        let test = |words| vec![Stage { body: Body::Test(words), redirects: Vec::new() }];
        let mut script = vec![test(self.words_until("in"))];
        loop {
            self.skip_lines();
            if self.rest().is_empty() || self.keyword() == "esac" {
                self.expect("esac", "a `case` is never closed");
                return script;
            }
            script.push(test(self.words_until(")")));
            script.extend(self.script());
            let _ = self.eat(";;&") || self.eat(";;") || self.eat(";&");
        }
    }

    /// Words up to a closer, with the operators between them left out.
    pub fn words_until(&mut self, closer: &str) -> Vec<Word> {
        let mut words = Vec::new();
        loop {
            self.skip_lines();
            if (closer == ")" || self.keyword() == closer) && self.eat(closer) {
                return words;
            }
            match self.rest() {
                [] => {
                    self.fail("a list of words is never closed");
                    return words;
                }
                [byte, ..] if ends_word(*byte) => self.at += 1,
                _ => words.push(self.word()),
            }
        }
    }

    /// The next word if it is short enough to be a keyword, without taking it.
    fn keyword(&self) -> &'a str {
        let rest = self.rest();
        let length = rest.iter().take(LONGEST_KEYWORD + 1).position(|&byte| ends_word(byte));
        let length = length.or((rest.len() <= LONGEST_KEYWORD).then_some(rest.len()));
        &self.text[self.at..self.at + length.unwrap_or(0)]
    }
}
