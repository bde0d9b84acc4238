//! Lays the pipeline out: a lane for each server, time from left to right, and an arrow for each cause.

use askama::Template;
use sealtrail_narrative::words::{clipped, name};
use sealtrail_narrative::{About, Tone};
use sealtrail_text::printable;

use super::causes::Causes;
use super::timeline::{Row, Timeline};
use crate::text;

const LANE_HEIGHT: i32 = 72;
const NODE_HEIGHT: i32 = 44;
/// Between a node and the edge of its lane, where arrows run.
const GUTTER: i32 = (LANE_HEIGHT - NODE_HEIGHT) / 2;
const GAP: i32 = 22;
/// A node starts at least this far to the right of the one before it, whatever its lane.
const LEAST_STEP: i32 = 18;
/// How far from a node's side an arrow meets its top or bottom.
const PORT: i32 = 16;
const BEND: i32 = 5;
const LONGEST_LABEL: usize = 18;

#[derive(Default, Template)]
#[template(path = "graph.html")]
pub struct Graph {
    lanes: Vec<String>,
    pub nodes: Vec<Node>,
    /// Each an SVG path.
    pub arrows: Vec<String>,
    width: i32,
}

pub struct Node {
    /// Of its first moment.
    number: usize,
    about: About,
    lane: i32,
    verdict: String,
    tone: Tone,
    label: String,
    /// Like moments that follow each other in a lane are drawn once.
    times: usize,
    x: i32,
    width: i32,
}

impl Graph {
    pub fn new(timeline: &Timeline<'_>, causes: &Causes) -> Self {
        let rows = &timeline.rows;
        let causes_of = |about: About| causes.get(&about).into_iter().flatten().copied();
        let is_linked = |about: About| {
            causes.contains_key(&about)
                || rows.iter().any(|row| causes_of(row.moment.about).any(|cause| cause == about))
        };
        let mut graph = Self::default();
        for row in rows {
            let node = graph.node(row);
            let is_like = |last: &&mut Node| {
                (last.lane, &last.verdict, &last.label) == (node.lane, &node.verdict, &node.label)
                    && !is_linked(last.about)
                    && !is_linked(node.about)
            };
            match graph.nodes.last_mut().filter(is_like) {
                Some(last) => last.times += 1,
                None => graph.nodes.push(node),
            }
        }
        let place_of = |nodes: &[Node], about| nodes.iter().position(|node| node.about == about);
        for place in 0..graph.nodes.len() {
            let (earlier, node) = (&graph.nodes[..place], &graph.nodes[place]);
            let after_lane = earlier.iter().rfind(|other| other.lane == node.lane).map(|other| other.right() + GAP);
            let after_causes =
                causes_of(node.about).filter_map(|cause| Some(earlier[place_of(earlier, cause)?].right() - 2 * PORT));
            let after_last = earlier.last().map(|last| last.x + LEAST_STEP);
            let x = after_causes.chain(after_lane).chain(after_last).max().unwrap_or(GUTTER);
            let width = 22 + text_width(&node.heading(), 8).max(text_width(&node.label, 7)).max(40);
            (graph.nodes[place].x, graph.nodes[place].width) = (x, width);
            graph.width = graph.width.max(x + width + GUTTER);
        }
        for effect in &graph.nodes {
            let causes = causes_of(effect.about).filter_map(|cause| place_of(&graph.nodes, cause));
            graph.arrows.extend(causes.map(|cause| arrow(&graph.nodes, &graph.nodes[cause], effect)));
        }
        graph
    }

    fn node(&mut self, row: &Row<'_>) -> Node {
        let wrapped = row.call.and_then(|call| call.tool.strip_prefix("mcp:")?.split_once('/'));
        let (server, label) = match (wrapped, row.call, row.entry) {
            (Some(server_and_tool), ..) => server_and_tool,
            (None, Some(call), _) => (&*row.moment.actor, &*call.tool),
            (None, None, Some(entry)) => {
                (&*row.moment.actor, entry.content_id().split_once(':').map_or(entry.content_id(), |(_, rest)| rest))
            }
            (None, None, None) => (&*row.moment.actor, row.moment.what.split(',').next().unwrap_or_default()),
        };
        let lane = self.lanes.iter().position(|lane| lane == server).unwrap_or_else(|| {
            self.lanes.push(server.to_owned());
            self.lanes.len() - 1
        });
        // What a call did says more than that it was ok.
        let logged = row.entry.filter(|_| row.moment.verdict.tone == Tone::Good).map(|entry| entry.action());
        let fitted = |text: &str| clipped(&printable(text), LONGEST_LABEL).into_owned();
        Node {
            number: row.number,
            about: row.moment.about,
            lane: lane as i32,
            verdict: fitted(logged.unwrap_or(&row.moment.verdict.text)),
            tone: row.moment.verdict.tone,
            label: fitted(label),
            times: 1,
            x: 0,
            width: 0,
        }
    }

    fn height(&self) -> i32 {
        self.lanes.len() as i32 * LANE_HEIGHT
    }
}

impl Node {
    fn heading(&self) -> String {
        if self.times > 1 { format!("{} ×{}", self.verdict, self.times) } else { self.verdict.clone() }
    }

    fn top(&self) -> i32 {
        self.lane * LANE_HEIGHT + GUTTER
    }

    fn right(&self) -> i32 {
        self.x + self.width
    }
}

/// Straight to a neighbour. Otherwise along the edge of the effect's lane, where no node is.
fn arrow(nodes: &[Node], cause: &Node, effect: &Node) -> String {
    let is_between = |other: &Node| other.lane == cause.lane && cause.x < other.x && other.x < effect.x;
    if cause.lane == effect.lane && cause.x < effect.x && !nodes.iter().any(is_between) {
        return format!("M{} {}H{}", cause.right(), cause.top() + NODE_HEIGHT / 2, effect.x);
    }
    let (from_x, to_x) = (cause.right() - PORT, effect.x + PORT);
    let from_y = cause.top() + if cause.lane < effect.lane { NODE_HEIGHT } else { 0 };
    let (to_y, inward) = if cause.lane > effect.lane { (effect.top() + NODE_HEIGHT, -1) } else { (effect.top(), 1) };
    if (to_x - from_x).abs() < 2 * BEND {
        return format!("M{to_x} {from_y}V{to_y}");
    }
    let edge = to_y - inward * (GUTTER - 2);
    let (down, across) = ((edge - from_y).signum() * BEND, (to_x - from_x).signum() * BEND);
    let first_bend = format!("V{}q0 {down} {across} {down}", edge - down);
    format!("M{from_x} {from_y}{first_bend}H{}q{across} 0 {across} {}V{to_y}", to_x - across, inward * BEND)
}

/// An estimate that errs on the wide side, since the reader's font is not known.
fn text_width(text: &str, letter: i32) -> i32 {
    text.chars().map(|character| if character > '\u{2e80}' { 2 * letter } else { letter }).sum()
}
