//! Where a model's requests go, and which key may go with them.

use study::LiveModel;
use url::{Host, Url};

const OWN_KEY: &str = "SURVEYGAP_API_KEY";
const OWN_ADDRESS: &str = "SURVEYGAP_BASE_URL";

/// How a provider is reached.
pub struct Access {
    /// Its own address, if it has just one.
    pub address: Option<&'static str>,
    /// The variable that replaces that address.
    pub address_variable: &'static str,
    /// The variables that hold its key, by priority.
    pub key_variables: &'static [&'static str],
    /// Whether people run it themselves, free of charge and usually without a key.
    pub self_hosted: bool,
}

/// An address, and the key that it may have. This has no `Debug`, so that no log can hold the key.
pub struct Endpoint {
    base: Url,
    pub key: Option<Key>,
    /// What to do when the key is missing or refused.
    pub key_advice: String,
    /// Whether nothing can be sent without a key.
    pub needs_key: bool,
}

/// The headers that a provider's requests carry.
pub struct Headers {
    pub fixed: &'static [(&'static str, &'static str)],
    /// The header that carries the key.
    pub key_name: &'static str,
    /// What precedes the key in it.
    pub key_prefix: &'static str,
}

impl Headers {
    pub const BEARER: Self = Self {
        fixed: &[],
        key_name: "authorization",
        key_prefix: "Bearer ",
    };

    /// The key alone, in a header of this name.
    pub const fn key_in(key_name: &'static str) -> Self {
        Self {
            fixed: &[],
            key_name,
            key_prefix: "",
        }
    }
}

pub struct Key {
    pub variable: &'static str,
    pub secret: String,
}

impl Endpoint {
    /// `complete` makes a full base address of what people write for this provider.
    pub fn new(
        model: &LiveModel,
        access: &Access,
        complete: impl Fn(&str) -> String,
        environment: impl Fn(&str) -> Option<String>,
    ) -> Result<Self, String> {
        let variable = |name: &str| {
            environment(name)
                .map(|value| value.trim().to_owned())
                .filter(|value| !value.is_empty())
        };
        let key = |names: &[&'static str]| {
            names.iter().find_map(|&name| {
                Some(Key {
                    variable: name,
                    secret: variable(name)?,
                })
            })
        };
        let address =
            |text: &str, origin: &str| parse(&complete(text.trim_end_matches('/')), origin);
        let own = access
            .address
            .map(|text| address(text, "the provider's address"))
            .transpose()?;
        let usual = variable(access.address_variable)
            .map(|text| address(&text, access.address_variable))
            .transpose()?;
        let base = match &model.base_url {
            Some(text) => address(text, "`base_url`")?,
            None => usual.clone().or(own.clone()).ok_or(format!(
                "it has no address; set {}",
                access.address_variable
            ))?,
        };

        let is = |other: &Option<Url>| {
            other
                .as_ref()
                .is_some_and(|other| other.origin() == base.origin())
        };
        let vouched = variable(OWN_ADDRESS)
            .and_then(|text| Url::parse(&text).ok())
            .is_some_and(|named| {
                named.host() == base.host()
                    && (base.scheme() == "https" || named.scheme() == "http")
            });
        // A study file may come from anyone, so an address in it gets no key that the user has not meant for it.
        let own_key =
            key(&[OWN_KEY]).filter(|_| model.base_url.is_some() && (is_loopback(&base) || vouched));
        let (key, key_advice) = if (is(&own) || is(&usual)) && own_key.is_none() {
            let key = key(access.key_variables);
            let name = key
                .as_ref()
                .map_or(access.key_variables[0], |key| key.variable);
            (key, format!("Set {name} to a valid key."))
        } else if is_loopback(&base) || vouched {
            (
                own_key,
                format!("A `base_url` gets its key from {OWN_KEY}; set that to a valid key."),
            )
        } else {
            let origin = base.origin().ascii_serialization();
            (
                None,
                format!(
                    "No key goes to a study file's `base_url` until you vouch for it: set {OWN_ADDRESS}={origin} and {OWN_KEY}."
                ),
            )
        };
        let needs_key = !access.self_hosted
            && (is(&own) || (own.is_none() && is(&usual) && !is_loopback(&base)));
        Ok(Self {
            base,
            key,
            key_advice,
            needs_key,
        })
    }

    /// The base address with these path segments added. A `/` inside one stays text.
    pub fn url(&self, segments: &[String]) -> Url {
        let mut url = self.base.clone();
        url.path_segments_mut()
            .expect("an http address has a path")
            .pop_if_empty()
            .extend(segments);
        url
    }

    pub fn address(&self) -> &str {
        self.base.as_str().trim_end_matches('/')
    }

    pub fn is_loopback(&self) -> bool {
        is_loopback(&self.base)
    }

    /// Servers echo keys. One that is too short to be a secret could be a reply's own words.
    pub fn redact(&self, text: String) -> String {
        let Some(Key { secret, .. }) = self.key.as_ref().filter(|key| key.secret.len() >= 7) else {
            return text;
        };
        let escaped = secret.replace('/', "\\/");
        [secret, &escaped].iter().fold(text, |text, form| {
            if text.contains(*form) {
                text.replace(*form, "[key]")
            } else {
                text
            }
        })
    }
}

/// The message leaves the address out, in case it holds a secret.
fn parse(text: &str, origin: &str) -> Result<Url, String> {
    let url = Url::parse(text)
        .ok()
        .filter(|url| matches!(url.scheme(), "http" | "https"));
    let url = url.ok_or(format!(
        "{origin} is not a web address; write it like http://127.0.0.1:8000/v1"
    ))?;
    if !url.username().is_empty()
        || url.password().is_some()
        || url.query().is_some()
        || url.fragment().is_some()
    {
        return Err(format!(
            "{origin} holds a login or a query; give the base address alone, and the key in the environment"
        ));
    }
    Ok(url)
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const ACCESS: Access = Access {
        address: Some("https://vendor.example/v1"),
        address_variable: "VENDOR_BASE_URL",
        key_variables: &["VENDOR_KEY"],
        self_hosted: false,
    };

    fn key_for(base_url: Option<&str>, extra: &[(&str, &str)]) -> Option<String> {
        let model = LiveModel {
            base_url: base_url.map(str::to_owned),
            ..LiveModel::from_id("openai/m").unwrap()
        };
        let variables = [&[("VENDOR_KEY", "vendor"), (OWN_KEY, "own")], extra].concat();
        let environment = |name: &str| {
            variables
                .iter()
                .find(|(known, _)| *known == name)
                .map(|(_, value)| value.to_string())
        };
        Endpoint::new(&model, &ACCESS, str::to_owned, environment)
            .unwrap()
            .key
            .map(|key| key.secret)
    }

    #[test]
    fn a_providers_key_goes_only_to_its_address_or_to_that_in_its_variable() {
        assert_eq!(key_for(None, &[]).unwrap(), "vendor");
        assert_eq!(
            key_for(None, &[("VENDOR_BASE_URL", "https://proxy.example")]).unwrap(),
            "vendor"
        );
        assert_eq!(
            key_for(Some("https://vendor.example/v1/"), &[]).unwrap(),
            "vendor"
        );
        for other in [
            "http://vendor.example/v1",
            "https://vendor.example.other.example",
            "https://vendor.example:8443",
        ] {
            assert_eq!(key_for(Some(other), &[]), None, "{other}");
        }
    }

    #[test]
    fn a_base_url_gets_our_key_only_on_loopback_or_when_vouched_for() {
        let vouched = [(OWN_ADDRESS, "https://lab.example/v1")];
        for allowed in [
            "http://127.0.0.1:1",
            "http://localhost:1",
            "http://[::1]:1",
            "https://lab.example/other",
        ] {
            assert_eq!(
                key_for(Some(allowed), &vouched).unwrap(),
                "own",
                "{allowed}"
            );
        }
        for other in [
            "https://other.example",
            "http://lab.example",
            "http://localhost.other.example",
        ] {
            assert_eq!(key_for(Some(other), &vouched), None, "{other}");
        }
    }

    #[test]
    fn an_address_with_a_login_is_refused_and_not_repeated() {
        let message = parse("https://me:hunter2@lab.example/v1", "`base_url`").unwrap_err();
        assert!(message.contains("login") && !message.contains("hunter2"));
    }
}
