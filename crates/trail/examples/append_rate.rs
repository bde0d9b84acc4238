//! Appends from several threads through one writer, and prints the seconds it took: `append_rate FILE THREADS ENTRIES`.

use std::error::Error;
use std::thread;
use std::time::Instant;

use sealtrail_trail::{Draft, Settings, Writer};
use serde_json::json;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    let [path, threads, entries] = &arguments[..] else { return Err("usage: append_rate FILE THREADS ENTRIES".into()) };
    let (threads, entries): (usize, usize) = (threads.parse()?, entries.parse()?);
    let writer = Writer::new(path, "telegram-mcp", Settings::default())?;
    let append = |id: usize| {
        let details = json!({ "platform": "telegram", "platform_id": id.to_string() });
        writer
            .append(Draft::new(format!("civitai:image:{id}"), "posted", "daily-post").with_details(&details))
            .map(drop)
    };

    let started = Instant::now();
    thread::scope(|scope| {
        let share = |first| scope.spawn(move || (first..entries).step_by(threads).try_for_each(append));
        let running: Vec<_> = (0..threads).map(share).collect();
        running
            .into_iter()
            .try_for_each(|thread| -> Result<(), Box<dyn Error>> { Ok(thread.join().or(Err("a thread panicked"))??) })
    })?;
    println!("{}", started.elapsed().as_secs_f64());
    Ok(())
}
