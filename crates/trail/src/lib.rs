//! TRAIL logs: append-only JSONL records of what happened to each piece of content.
