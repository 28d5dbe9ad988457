//! The environment variables that Hugging Face's clients share.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use crate::{Error, Result};

pub struct Settings {
    pub cache: PathBuf,
    pub endpoint: String,
    pub token: Option<String>,
    pub token_file: PathBuf,
    pub offline: bool,
    pub timeout: Duration,
    /// Tests replace it, so as not to wait.
    pub sleep: fn(Duration),
}

impl Settings {
    pub fn from_environment() -> Result<Self> {
        let home = env::home_dir().unwrap_or_default();
        Self::read(|name| env::var(name).ok(), &home.to_string_lossy())
    }

    pub fn read(lookup: impl Fn(&str) -> Option<String>, user_home: &str) -> Result<Self> {
        let variable = |name: &str| lookup(name).filter(|value| !value.is_empty());
        // No shell has expanded a value that comes from a notebook, a service or an `.env` file.
        let path = |name: &str| {
            let value = variable(name)?;
            let value = shellexpand::env_with_context_no_errors(&value, &lookup);
            let value = shellexpand::tilde_with_context(&value, || Some(user_home));
            Some(PathBuf::from(value.as_ref()))
        };
        let caches =
            path("XDG_CACHE_HOME").unwrap_or_else(|| PathBuf::from(user_home).join(".cache"));
        let home = path("HF_HOME").unwrap_or_else(|| caches.join("huggingface"));
        let cache = path("HF_HUB_CACHE")
            .or_else(|| path("HUGGINGFACE_HUB_CACHE"))
            .unwrap_or_else(|| home.join("hub"));
        if cache.to_string_lossy().starts_with('~') {
            return Err(Error::Model(format!(
                "the cache {} names a home folder that surveygap cannot look up; set HF_HUB_CACHE to its full path",
                cache.display()
            )));
        }
        let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".to_owned());
        let offline = variable("HF_HUB_OFFLINE")
            .unwrap_or_default()
            .to_lowercase();
        let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse().ok());
        Ok(Self {
            cache,
            endpoint: endpoint.trim_end_matches('/').to_owned(),
            token: variable("HF_TOKEN"),
            token_file: path("HF_TOKEN_PATH").unwrap_or_else(|| home.join("token")),
            offline: ["1", "true", "on", "yes"].contains(&offline.as_str()),
            timeout: Duration::from_secs(seconds.unwrap_or(60)),
            sleep: thread::sleep,
        })
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;

    use super::*;

    fn with(name: &str, value: &str) -> Result<Settings> {
        let lookup = |asked: &str| match asked {
            "DATA" => Some("/data".to_owned()),
            _ => (asked == name).then(|| value.to_owned()),
        };
        Settings::read(lookup, "/me")
    }

    #[test]
    fn the_home_folder_and_variables_are_expanded() {
        for (name, value, cache) in [
            ("HF_HOME", "", "/me/.cache/huggingface/hub"),
            ("HF_HOME", "~", "/me/hub"),
            ("HF_HOME", "~/hf", "/me/hf/hub"),
            ("HF_HOME", "$DATA/hf", "/data/hf/hub"),
            ("HF_HOME", "/a/~/$UNSET", "/a/~/$UNSET/hub"),
            ("HF_HUB_CACHE", "${DATA}2", "/data2"),
            ("HF_HUB_CACHE", "~/models", "/me/models"),
            ("HUGGINGFACE_HUB_CACHE", "~/old", "/me/old"),
            ("XDG_CACHE_HOME", "~/c", "/me/c/huggingface/hub"),
        ] {
            assert_eq!(with(name, value).unwrap().cache, Path::new(cache));
        }
    }

    #[test]
    fn the_token_is_sought_at_the_expanded_path() {
        let token_file = |name, value| with(name, value).unwrap().token_file;
        assert_eq!(token_file("HF_HOME", "~/hf"), Path::new("/me/hf/token"));
        assert_eq!(token_file("HF_TOKEN_PATH", "~/t"), Path::new("/me/t"));
    }

    #[test]
    fn another_users_home_is_refused() {
        let error = with("HF_HOME", "~ann/hf").err().unwrap();
        assert!(error.to_string().contains("its full path"));
    }
}
