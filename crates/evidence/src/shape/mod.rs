//! The shapes that JSON values must have, and the check of a value against one.

/// An object with these members and no others. `name?:` may be absent; `..shape` admits others of that shape.
macro_rules! object {
    ($($name:ident $(? $(@$optional:tt)?)? : $shape:expr),* $(; ..$others:expr)?) => {
        $crate::shape::Shape::Object {
            members: vec![$($crate::shape::Member {
                name: stringify!($name),
                required: stringify!($(? $($optional)?)?).is_empty(),
                shape: $shape,
            }),*],
            others: [$(Box::new($others))?].into_iter().next(),
        }
    };
}
pub(crate) use object;

mod events;
mod spellings;

use std::fmt;

pub(crate) use events::check_event;
pub(crate) use spellings::*;

use crate::json::{Json, Kind};

pub(crate) enum Shape {
    Any,
    Boolean,
    /// `true`, `false`, `null` or an integer, spelled exactly so.
    Literal(&'static str),
    /// Written with no fraction or exponent, between these bounds.
    Integer(i64, i64),
    Number(f64, f64),
    /// Between so many characters.
    Text(usize, usize),
    /// One of these words, which are separated by spaces.
    OneOf(&'static str),
    /// A string that passes the test, and what to call it.
    Spelled(&'static str, fn(&str) -> bool),
    /// Between so many elements.
    List(usize, usize, Box<Shape>),
    Object {
        members: Vec<Member>,
        others: Option<Box<Shape>>,
    },
    Either(Box<[Shape; 2]>),
}

pub(crate) struct Member {
    pub name: &'static str,
    pub required: bool,
    pub shape: Shape,
}

/// Where a value departs from its shape.
#[derive(Debug)]
pub(crate) struct Misfit {
    /// Innermost first.
    path: Vec<String>,
    problem: String,
}

impl Shape {
    pub fn check(&self, value: Json<'_>) -> Result<(), Misfit> {
        let fits = match self {
            Self::Object { members, others } if value.kind() == Kind::Object => {
                return check_members(value, members, others.as_deref());
            }
            Self::List(min, max, element) if value.kind() == Kind::Array => {
                for (index, value) in value.elements().enumerate() {
                    element.check(value).map_err(|misfit| misfit.inside(&index.to_string()))?;
                }
                (*min..=*max).contains(&value.elements().count())
            }
            Self::Object { .. } | Self::List(..) => false,
            Self::Either(shapes) => {
                return shapes[0].check(value).or_else(|misfit| shapes[1].check(value).or(Err(misfit)));
            }
            Self::Any => true,
            Self::Boolean => value.kind() == Kind::Boolean,
            Self::Literal(spelling) => value.kind() != Kind::String && value.text() == *spelling,
            Self::Integer(min, max) => value.as_integer().is_some_and(|number| (*min..=*max).contains(&number)),
            Self::Number(min, max) => {
                value.kind() == Kind::Number && value.text().parse().is_ok_and(|number| (*min..=*max).contains(&number))
            }
            Self::Text(min, max) => value.as_str().is_some_and(|text| (*min..=*max).contains(&text.chars().count())),
            Self::OneOf(words) => value.as_str().is_some_and(|text| is_one_of(text, words)),
            Self::Spelled(_, is_valid) => value.as_str().is_some_and(is_valid),
        };
        if fits { Ok(()) } else { Err(Misfit::new(format!("must be {self}"))) }
    }

    pub fn or(self, other: Self) -> Self {
        Self::Either(Box::new([self, other]))
    }

    pub fn or_null(self) -> Self {
        self.or(Self::Literal("null"))
    }

    /// A list of at most `max` of these.
    pub fn up_to(self, max: usize) -> Self {
        Self::List(0, max, Box::new(self))
    }
}

pub(crate) fn is_one_of(word: &str, words: &str) -> bool {
    words.split_ascii_whitespace().any(|known| known == word)
}

fn check_members(object: Json<'_>, members: &[Member], others: Option<&Shape>) -> Result<(), Misfit> {
    let mut required_found = 0;
    for (name, value) in object.members() {
        let member = members.iter().find(|member| member.name == name);
        required_found += usize::from(member.is_some_and(|member| member.required));
        let shape = member.map(|member| &member.shape).or(others);
        let checked = shape.map_or_else(|| Err(Misfit::new("is not a known field")), |shape| shape.check(value));
        checked.map_err(|misfit| misfit.inside(name))?;
    }
    let required = || members.iter().filter(|member| member.required);
    if required_found == required().count() {
        return Ok(());
    }
    let missing = required().map(|member| member.name).find(|name| !object.get(name).exists());
    Err(Misfit::new("is missing").inside(missing.unwrap_or_default()))
}

impl Misfit {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: Vec::new(), problem: problem.into() }
    }

    fn inside(mut self, name: &str) -> Self {
        self.path.push(name.chars().take(64).collect());
        self
    }
}

impl fmt::Display for Misfit {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let path: Vec<_> = self.path.iter().rev().map(String::as_str).collect();
        match path.is_empty() {
            true => write!(formatter, "it {}", self.problem),
            false => write!(formatter, "`{}` {}", path.join("."), self.problem),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => write!(formatter, "a value"),
            Self::Boolean => write!(formatter, "true or false"),
            Self::Literal(what) | Self::Spelled(what, _) => write!(formatter, "{what}"),
            Self::Integer(i64::MIN, _) => write!(formatter, "a whole number"),
            Self::Integer(min, i64::MAX) => write!(formatter, "a whole number from {min}"),
            Self::Integer(min, max) => write!(formatter, "a whole number from {min} to {max}"),
            Self::Number(min, max) => write!(formatter, "a number from {min:?} to {max:?}"),
            Self::Text(min, max) => write!(formatter, "a string of {min} to {max} characters"),
            Self::OneOf(words) => {
                write!(formatter, "one of: {}", words.split_ascii_whitespace().collect::<Vec<_>>().join(", "))
            }
            Self::List(min, max, _) => write!(formatter, "a list of {min} to {max} values"),
            Self::Object { .. } => write!(formatter, "an object"),
            Self::Either(shapes) => write!(formatter, "{} or {}", shapes[0], shapes[1]),
        }
    }
}
