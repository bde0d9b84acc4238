//! The demo.

use sealtrail_sandbox::Finished;
use serde_json::json;

use crate::sandbox;

#[test]
fn the_demo_tells_its_story_and_leaves_the_users_data_alone() {
    let sandbox = sandbox();
    let scratch = sandbox.write("scratch/mine", "").with_file_name("");
    let mut command = sandbox.command(&["demo"]);
    command.env("TMPDIR", &scratch).env("TRAIL_PATH", sandbox.path("mine.jsonl"));
    command.env("SEALTRAIL_SIGNER", sandbox.path("mine.sock"));
    let printed = Finished::of(&mut command, b"").exits(0);

    assert_eq!(printed.stderr, "");
    for told in ["v7", "review-before-publishing", "prompt-injection", "gallery:photo:1044", "VERIFIED", "FAILED"] {
        assert!(printed.stdout.contains(told), "no `{told}` in:\n{}", printed.stdout);
    }
    assert!(!sandbox.path("sealtrail").exists() && !sandbox.path("mine.jsonl").exists());
    assert_eq!(scratch.read_dir().unwrap().count(), 1);
}

#[test]
fn a_kept_demo_holds_one_post_to_each_destination() {
    let sandbox = sandbox();
    let shown = sandbox.json(&["demo", "--keep", "../sealtrail"]);
    let actions: Vec<_> = shown["story"]["trail"].as_array().unwrap().iter().map(|entry| &entry["action"]).collect();
    assert_eq!(actions, ["fetched", "failed", "posted", "skipped", "guarded", "acknowledged", "posted"]);
    assert_eq!(shown["batch"]["failed"][0]["item"], "gallery:photo:1044");
    assert_eq!([&shown["bundle"]["exit_code"], &shown["changed_bundle"]["exit_code"]], [&json!(0), &json!(1)]);

    assert_eq!(sandbox.json(&["trail", "check"])["problems"], json!([]));
    assert!(sandbox.run(&["demo", "--keep", "../sealtrail"]).exits(2).stderr.contains("is not empty"));
}
