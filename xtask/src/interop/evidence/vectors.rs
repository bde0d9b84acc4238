//! Other people's test vectors for RFC 8785 and RFC 6962.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use sealtrail_evidence::json::{Mode, canonicalize};
use sealtrail_evidence::{Hash, merkle};
use serde_json::Value;

use crate::workspace::{Workspace, shared};

/// A vector whose "roots" are equal but are not hashes, which our type cannot hold.
const NOT_HASHES: &str = "sizes-are-equal-one-and-proof-is-empty.json";

pub fn jcs(_: &Workspace) -> Result<()> {
    let (inputs, outputs) = (files_under(&shared("vectors/jcs/input")?)?, shared("vectors/jcs/output")?);
    ensure!(!inputs.is_empty(), "there are no vectors");
    for input in inputs {
        let expected = fs::read(outputs.join(input.file_name().unwrap_or_default()))?;
        ensure!(canonicalize(&fs::read(&input)?, Mode::Strict)? == expected, "`{}` differs", input.display());
    }
    Ok(())
}

pub fn merkle(_: &Workspace) -> Result<()> {
    let files = files_under(&shared("vectors/merkle")?)?;
    ensure!(files.len() > 100, "there are too few vectors");
    for file in files {
        let vector: Value = serde_json::from_slice(&fs::read(&file)?)?;
        let holds = verdict(&vector, file.ends_with(NOT_HASHES)).unwrap_or(false);
        ensure!(vector["wantErr"] == !holds, "`{}` gets the wrong verdict", file.display());
    }
    Ok(())
}

/// `None` if a hash has the wrong length. With `as_digests`, any text stands for its own digest.
fn verdict(vector: &Value, as_digests: bool) -> Option<bool> {
    let hash = |value: &Value| match as_digests {
        true => Some(Hash::of(value.as_str()?.as_bytes())),
        false => Hash::from_base64(value.as_str()?),
    };
    let number = |name: &str| vector[name].as_u64();
    let proof: Vec<_> = vector["proof"].as_array().into_iter().flatten().map(hash).collect::<Option<_>>()?;
    Some(match number("treeSize") {
        Some(size) => merkle::verify_inclusion(
            &hash(&vector["leafHash"])?,
            number("leafIdx")?,
            size,
            &proof,
            &hash(&vector["root"])?,
        ),
        None => {
            let (old_root, new_root) = (hash(&vector["root1"])?, hash(&vector["root2"])?);
            merkle::verify_consistency(number("size1")?, number("size2")?, &proof, &old_root, &new_root)
        }
    })
}

fn files_under(path: &Path) -> Result<Vec<PathBuf>> {
    if path.is_file() {
        return Ok(vec![path.to_owned()]);
    }
    Ok(fs::read_dir(path)?.map(|entry| files_under(&entry?.path())).collect::<Result<Vec<_>>>()?.concat())
}
