//! Results in other formats, under a folder's `exports/`.

pub(crate) mod stale;

use std::io;
use std::path::PathBuf;

use collect::Store;
use report::{ReplyRow, View, write_file};

use crate::{Error, Results};

/// What `export` can write.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    /// Every figure, at 300 dpi
    Png,
    /// Every figure, as vectors
    Pdf,
    /// APA-style tables and the methods section, for Word
    Docx,
    /// The same, for LaTeX
    Tex,
    /// One row a reply and one column an item, and every table, for Excel
    Xlsx,
    /// One row a reply and one column an item, labelled, for SPSS
    Sav,
    /// Each source's aggregates, which others can use as a benchmark
    Summary,
    /// A replication package, from which `report` rebuilds everything
    Archive,
}

impl std::str::FromStr for Format {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        clap::ValueEnum::from_str(name, true).map_err(|_| {
            Error::Input(format!(
                "`{name}` is not a format; choose from png, pdf, docx, tex, xlsx, sav, summary and archive"
            ))
        })
    }
}

impl Results {
    /// Writes the results in a format, and returns the files' paths.
    pub fn export(&self, format: Format) -> Result<Vec<PathBuf>, Error> {
        let (findings, folder) = (&self.findings, self.folder.join("exports"));
        let fingerprint = report::fingerprint(findings);
        // The tables beside an export must agree with it, though another release or a killed run left them.
        if !report::is_written(&fingerprint, &self.folder)
            && let Ok(store) = Store::open(&self.folder, true)
        {
            Self::write(&store, &self.folder)?;
        }
        stale::remove(&self.folder, &findings.study, || fingerprint.clone())?;
        let view = View::new(findings);
        let replies =
            |visit: &mut dyn FnMut(&ReplyRow)| self.each_reply(visit).map_err(io::Error::other);
        let has_replies = findings
            .panels
            .iter()
            .flat_map(|panel| &panel.response)
            .any(|row| row.draws > 0);
        let one = |name: &str,
                   write: &dyn Fn(
            &mut io::BufWriter<tempfile::NamedTempFile>,
        ) -> io::Result<()>| {
            let path = folder.join(name);
            write_file(&path, write).map(|()| vec![path])
        };
        let paths = match format {
            Format::Png => export::png(&view, &folder)?,
            Format::Pdf => export::pdf(&view, &folder)?,
            Format::Docx => one("report.docx", &|file| export::docx(&view, file))?,
            Format::Tex => one("report.tex", &|file| export::tex(&view, file))?,
            Format::Xlsx => one("data.xlsx", &|file| export::xlsx(findings, &replies, file))?,
            Format::Sav if has_replies => one("data.sav", &|file| export::sav(findings, &replies, file))?,
            Format::Sav => return Err(Error::Input(
                "an SPSS file holds a live model's replies, and these results have none; export xlsx for the tables"
                    .to_owned(),
            )),
            Format::Summary => export::summaries(&view, &folder)?,
            Format::Archive => one("archive.zip", &|file| {
                // Built afresh, so that nothing else in the results folder, such as a survey file, can get in.
                let copy = tempfile::tempdir_in(&folder)?;
                Store::open(&self.folder, false)
                    .and_then(|store| store.copy_to(copy.path()))
                    .map_err(io::Error::other)?;
                let store = Store::open(copy.path(), false).map_err(io::Error::other)?;
                Self::write(&store, copy.path()).map_err(io::Error::other)?;
                export::archive(&findings.study.title, copy.path(), file)
            })?,
        };
        if paths.is_empty() {
            return Err(Error::Input(
                "these results have nothing for that format: it needs a file or a live model with scores".to_owned(),
            ));
        }
        stale::record(&self.folder, fingerprint, &paths)?;
        Ok(paths)
    }
}
