//! The files that make up a model, in a folder or in the hub cache.

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::config::Config;
use crate::template::Template;
use crate::{Error, Result, USE_A_SERVER};

pub struct Files {
    pub config: Config,
    pub tokenizer: PathBuf,
    pub tokenizer_config: Value,
    pub chat_template: String,
    pub weights: Vec<PathBuf>,
}

impl Files {
    pub fn in_folder(folder: &Path) -> Result<Self> {
        Self::gather(
            |name| Ok(Some(folder.join(name)).filter(|path| path.is_file())),
            |_| Ok(()),
        )
    }

    /// Gets each file through `find`. The weights come last, once `approve` has seen the model's shape.
    pub fn gather(
        find: impl Fn(&str) -> Result<Option<PathBuf>>,
        approve: impl Fn(&Config) -> Result<()>,
    ) -> Result<Self> {
        let need = |name: &str| {
            find(name)?.ok_or_else(|| Error::Model(format!("it has no {name}. {USE_A_SERVER}")))
        };
        let config = Config::parse(read_json(&need("config.json")?)?)?;
        approve(&config)?;
        let tokenizer_config = read_json(&need("tokenizer_config.json")?)?;
        let chat_template = match find("chat_template.jinja")? {
            Some(path) => read_text(&path)?,
            None => inline_template(&tokenizer_config).ok_or_else(|| {
                Error::Model(
                    "it has no chat template, so it is not made for instructions; choose its Instruct or Chat variant"
                        .to_owned(),
                )
            })?,
        };
        let tokenizer = need("tokenizer.json")?;
        let weights = match find("model.safetensors")? {
            Some(single) => vec![single],
            None => {
                let index = find("model.safetensors.index.json")?;
                let index = index.ok_or_else(|| {
                    Error::Model(format!("it has no safetensors weights. {USE_A_SERVER}"))
                })?;
                shards(&read_json(&index)?)?
                    .into_iter()
                    .map(need)
                    .collect::<Result<_>>()?
            }
        };
        Ok(Self {
            config,
            tokenizer,
            tokenizer_config,
            chat_template,
            weights,
        })
    }

    pub fn template(&self) -> Result<Template> {
        Template::new(&self.chat_template, &self.tokenizer_config)
    }

    /// Stands for a revision where there is none: any change to the files changes it.
    pub fn checksum(&self, folder: &Path) -> Result<String> {
        let small = [
            "config.json",
            "tokenizer_config.json",
            "tokenizer.json",
            "chat_template.jinja",
        ]
        .map(|name| folder.join(name));
        let hash = sha256(
            small
                .iter()
                .filter(|path| path.is_file())
                .chain(&self.weights),
        );
        Ok(format!(
            "sha256:{}",
            hash.map_err(|cause| unreadable(folder, cause))?
        ))
    }
}

/// Of the files end to end, in hexadecimal.
pub fn sha256<'a>(paths: impl IntoIterator<Item = &'a PathBuf>) -> std::io::Result<String> {
    let (mut hash, mut buffer) = (Sha256::new(), vec![0; 1 << 20]);
    for path in paths {
        let mut file = std::fs::File::open(path)?;
        while let count @ 1.. = file.read(&mut buffer)? {
            hash.update(&buffer[..count]);
        }
    }
    Ok(hash
        .finalize()
        .iter()
        .map(|byte| format!("{byte:02x}"))
        .collect())
}

fn inline_template(tokenizer_config: &Value) -> Option<String> {
    let template = match &tokenizer_config["chat_template"] {
        Value::Array(named) => &named.iter().find(|entry| entry["name"] == "default")?["template"],
        single => single,
    };
    template.as_str().map(str::to_owned)
}

fn shards(index: &Value) -> Result<BTreeSet<&str>> {
    let is_plain = |name: &&str| {
        Path::new(name)
            .file_name()
            .is_some_and(|last| last == *name)
    };
    let names = index["weight_map"].as_object().and_then(|map| {
        map.values()
            .map(|name| name.as_str().filter(is_plain))
            .collect()
    });
    names.ok_or_else(|| Error::Model("its model.safetensors.index.json is damaged".to_owned()))
}

fn read_text(path: &Path) -> Result<String> {
    std::fs::read_to_string(path).map_err(|cause| unreadable(path, cause))
}

fn read_json(path: &Path) -> Result<Value> {
    serde_json::from_str(&read_text(path)?).map_err(|cause| unreadable(path, cause))
}

pub fn unreadable(path: &Path, cause: impl std::fmt::Display) -> Error {
    Error::Model(format!(
        "cannot read {}: {cause}. Delete the file and download it again.",
        path.display()
    ))
}
