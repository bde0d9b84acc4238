//! `wrap`: relays a server's bytes and gates its tool calls.
