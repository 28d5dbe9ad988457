//! A replication package: one zip file from which `report` rebuilds everything.

use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;

use zip::ZipWriter;
use zip::write::SimpleFileOptions;

/// Zips a results folder that holds nothing else, with a note on how to use it.
pub fn archive(title: &str, folder: &Path, file: impl Write + Seek) -> io::Result<()> {
    let mut zip = ZipWriter::new(file);
    zip.start_file("README.txt", SimpleFileOptions::default())?;
    write!(
        zip,
        "{title}

report.html   the findings, the figures and the method
tables/       every table, as CSV
results.json  the study and the same tables, as JSON
replies.db    the study, every prompt and every raw reply, as SQLite

Of any human data this holds aggregates by group, and no person's row.

To rebuild the report and the tables, unzip this into a folder and run surveygap {} or later:

    surveygap report FOLDER

That needs no key and no network.
",
        env!("CARGO_PKG_VERSION")
    )?;
    add(&mut zip, folder, "")?;
    Ok(zip.finish().map(drop)?)
}

fn add(zip: &mut ZipWriter<impl Write + Seek>, folder: &Path, prefix: &str) -> io::Result<()> {
    let mut entries = fs::read_dir(folder)?.collect::<io::Result<Vec<_>>>()?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries {
        let (name, metadata) = (
            format!("{prefix}{}", entry.file_name().to_string_lossy()),
            entry.metadata()?,
        );
        if metadata.is_dir() {
            add(zip, &entry.path(), &format!("{name}/"))?;
        } else {
            zip.start_file(
                name,
                SimpleFileOptions::default().large_file(metadata.len() >= u32::MAX.into()),
            )?;
            io::copy(&mut File::open(entry.path())?, zip)?;
        }
    }
    Ok(())
}
